# Each NAME.c is a libFuzzer target, bin/fuzz-NAME, with its seeds in NAME/. Without CKJ_FUZZ they
# are only compiled, so that they cannot rot.
file(GLOB targets CONFIGURE_DEPENDS *.c)
foreach(target ${targets})
    cmake_path(GET target STEM name)
    if(CKJ_FUZZ)
        add_executable(fuzz-${name} ${target})
        target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
    else()
        add_library(fuzz-${name} OBJECT ${target})
    endif()
    target_link_libraries(fuzz-${name} PRIVATE ckjit_internal)
endforeach()
