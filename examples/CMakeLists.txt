# Each NAME.c is a program, bin/example-NAME, that checks its own result.
file(GLOB examples CONFIGURE_DEPENDS *.c)
set(cache CKJ_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)
foreach(example ${examples})
    cmake_path(GET example STEM name)
    ckj_program(example-${name} ${example})
    add_test(NAME example-${name} COMMAND example-${name})
    set_tests_properties(example-${name} PROPERTIES ENVIRONMENT ${cache})
endforeach()

# Those that build kernels of their own also run on the sanitizer, as each kind of target.
foreach(name conv2d maxpool scatter transpose)
    foreach(target gfx942 gfx1100 sm_90)
        add_test(NAME example-${name}-${target} COMMAND example-${name})
        set_tests_properties(example-${name}-${target} PROPERTIES
            ENVIRONMENT "${cache};EXAMPLE_TARGET=${target}")
    endforeach()
endforeach()
