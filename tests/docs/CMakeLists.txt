add_test(NAME docs-samples COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile-samples
    ${CMAKE_C_COMPILER} ${PROJECT_SOURCE_DIR})
