target_sources(ckjit_objects PRIVATE convert.c import.c pack.c)
