target_sources(ckjit_objects PRIVATE copy.c fragment.c)
