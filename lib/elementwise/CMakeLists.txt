target_sources(ckjit_objects PRIVATE arguments.c extents.c generate.c operation.c)
