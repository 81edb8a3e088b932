target_sources(ckjit_objects PRIVATE host.c)

if(TARGET ckjit_llvm)
    add_library(ckjit-host MODULE
        plugin.c translate.c segments.c aliases.c values.c
        run.c control.c memory.c atomics.c matrix.c strided.c intrinsics.c sanitizer.c failure.c
        chip.c numbers.c ${PROJECT_SOURCE_DIR}/ir/base.c)
    target_link_libraries(ckjit-host PRIVATE ckjit_llvm Threads::Threads m)
    # Kernels spend their time in this code, so it is optimised in every kind of build.
    target_compile_options(ckjit-host PRIVATE -O3 -fno-trapping-math -fopenmp-simd)
    target_link_options(ckjit-host PRIVATE LINKER:-Bsymbolic)
    ckj_private_part(ckjit-host)
endif()
