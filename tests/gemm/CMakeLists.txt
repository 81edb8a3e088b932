# Each NAME.c is a Check program, bin/test-gemm-NAME, that may use ck-jit-run's reference.
add_library(test_rig STATIC rig/rig.c)
target_link_libraries(test_rig PUBLIC ckjit_trial test_support)

file(GLOB units CONFIGURE_DEPENDS *.c)
if(NOT TARGET ckjit_llvm)
    list(FILTER units INCLUDE REGEX "/(formula|pack|text)\\.c$") # the others need the host device
endif()
ckj_check_programs(gemm- test_rig ${units})
