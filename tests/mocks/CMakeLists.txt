# Stand-ins for other projects' libraries, which tests name in CKJ_COMGR, CKJ_HIP and CKJ_CUDA.
function(ckj_add_mock name source)
    add_library(mock-${name} MODULE ${source})
    target_include_directories(mock-${name} PRIVATE ${PROJECT_SOURCE_DIR})
    set_target_properties(mock-${name} PROPERTIES PREFIX "" C_VISIBILITY_PRESET default
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_compile_options(mock-${name} PRIVATE -Wno-unused-parameter)
    add_dependencies(test_support mock-${name})
endfunction()

ckj_add_mock(driver driver.c)
foreach(version 2.7 2.8 3.0 3.1)
    ckj_add_mock(comgr-${version} comgr.c)
    target_compile_definitions(mock-comgr-${version} PRIVATE MOCK_VERSION="${version}")
endforeach()
