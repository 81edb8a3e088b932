ckj_tool(ck-jit-cache main.c warm.c)
target_link_libraries(ck-jit-cache PRIVATE ckjit_tool)
