target_sources(ckjit_objects PRIVATE candidates.c explain.c model.c planner.c search.c tuning.c)
set_source_files_properties(model.c TARGET_DIRECTORY ckjit_objects
    PROPERTIES COMPILE_OPTIONS -fno-math-errno)
