# Operands, the reference and random problems, for ck-jit-run and for the tests.
add_library(ckjit_trial STATIC bounds.c exact.c numbers.c operands.c reference.c sweep.c tensor.c trial.c)
target_include_directories(ckjit_trial SYSTEM PRIVATE ${CKJ_XXHASH_INCLUDE})
target_link_libraries(ckjit_trial PUBLIC ckjit_tool m)

ckj_tool(ck-jit-run command.c main.c stopwatch.c tune.c)
target_link_libraries(ck-jit-run PRIVATE ckjit_trial)
