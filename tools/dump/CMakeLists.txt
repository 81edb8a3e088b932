ckj_tool(ck-jit-dump main.c)
target_link_libraries(ck-jit-dump PRIVATE ckjit_tool)
