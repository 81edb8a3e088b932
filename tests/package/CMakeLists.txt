if(TARGET ckjit_llvm AND NOT CKJ_SANITIZE AND NOT CKJ_FUZZ)
    foreach(way installed fetched)
        add_test(NAME package-${way}
            COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
    endforeach()
    set_tests_properties(package-fetched PROPERTIES COST 100)
endif()
