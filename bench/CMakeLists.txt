ckj_program(bench-pack pack.c)
ckj_program(bench-host host.c)
target_link_libraries(bench-host PRIVATE ckjit_tool)
add_executable(bench-overhead overhead.c)
target_link_libraries(bench-overhead PRIVATE ckjit_internal)
add_executable(bench-planner
    planner/accuracy.c planner/main.c planner/planning.c planner/scratch.c planner/table.c)
target_link_libraries(bench-planner PRIVATE ckjit_tool ckjit_internal)
