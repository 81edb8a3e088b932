# Each NAME.c is a Check program, bin/test-kernels-NAME, on kernels that are built with public calls.
if(NOT TARGET ckjit_llvm)
    return()
endif()
add_library(kernel_rig STATIC rig/rig.c)
target_link_libraries(kernel_rig PUBLIC ckjit_trial test_support)

file(GLOB units CONFIGURE_DEPENDS *.c)
ckj_check_programs(kernels- kernel_rig ${units})

# For the tests under lit/buffers.
ckj_program(buffer-isa isa/buffer_isa.c)
