# The tools use the public API only. These helpers leave it to each program which library it links.
add_library(ckjit_tool STATIC common/files.c common/tool.c)
target_include_directories(ckjit_tool PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

foreach(tool cache dump opt run)
    add_subdirectory(${tool})
endforeach()
