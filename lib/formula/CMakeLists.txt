target_sources(ckjit_objects PRIVATE apply.c formula.c parse.c print.c text.c)
