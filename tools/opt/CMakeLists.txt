add_executable(ck-jit-opt main.c)
target_link_libraries(ck-jit-opt PRIVATE ckjit_tool ckjit_internal)
install(TARGETS ck-jit-opt)
