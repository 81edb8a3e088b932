target_sources(ckjit_objects PRIVATE compilers.c metadata.c pool.c process.c)

add_executable(ck-jit-helper flags.c helper/comgr.c helper/link.c helper/listing.c helper/main.c
    ${PROJECT_SOURCE_DIR}/ir/base.c)
target_link_libraries(ck-jit-helper PRIVATE ${CMAKE_DL_LIBS})
ckj_private_part(ck-jit-helper)

if(TARGET ckjit_llvm)
    target_sources(ck-jit-helper PRIVATE helper/llvm.c)
    target_include_directories(ck-jit-helper SYSTEM PRIVATE ${CKJ_LLVM_INCLUDE})
    target_compile_definitions(ck-jit-helper PRIVATE CKJ_WITH_LLVM)
    file(REAL_PATH ${CKJ_LLVM_LIB}/libLLVM.so llvm_path)
endif()
if(CKJ_COMGR)
    set(comgr_path ${CKJ_COMGR})
endif()
set_property(SOURCE compilers.c TARGET_DIRECTORY ckjit_objects PROPERTY COMPILE_DEFINITIONS
    CKJ_COMGR_PATH="${comgr_path}" CKJ_LLVM_PATH="${llvm_path}")
