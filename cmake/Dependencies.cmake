# xxHash is compiled in from its header. LLVM is optional, and libckjit never links it.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_path(CKJ_XXHASH_INCLUDE xxhash.h REQUIRED)
pkg_check_modules(Jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

# Defines the target ckjit_llvm, and CKJ_LLVM_INCLUDE, CKJ_LLVM_LIB and CKJ_LLVM_BIN.
find_program(CKJ_LLVM_CONFIG llvm-config-22)
if(CKJ_LLVM AND CKJ_LLVM_CONFIG)
    foreach(part INCLUDE LIB BIN)
        string(TOLOWER --${part}dir flag)
        execute_process(COMMAND ${CKJ_LLVM_CONFIG} ${flag} OUTPUT_VARIABLE CKJ_LLVM_${part}
            OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    endforeach()
endif()
if(EXISTS "${CKJ_LLVM_INCLUDE}/llvm-c/Core.h")
    add_library(ckjit_llvm INTERFACE IMPORTED)
    target_include_directories(ckjit_llvm INTERFACE ${CKJ_LLVM_INCLUDE})
    target_link_libraries(ckjit_llvm INTERFACE ${CKJ_LLVM_LIB}/libLLVM.so)
else()
    message(STATUS "ck-jit: no LLVM 22, so no LLVM compiler and no host device")
endif()

find_library(CKJ_COMGR NAMES libamd_comgr.so.3 libamd_comgr.so.2
    HINTS ENV ROCM_PATH /opt/rocm ${PROJECT_SOURCE_DIR}/.deps PATH_SUFFIXES lib
    DOC "A comgr to fall back on where none is found at run time")
