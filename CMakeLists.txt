cmake_minimum_required(VERSION 3.22)
project(ckjit VERSION 0.1.0 LANGUAGES C
    DESCRIPTION "Builds GEMM kernels for AMD GPUs at run time")

option(CKJ_TOOLS "Build the command-line tools" ${PROJECT_IS_TOP_LEVEL})
option(CKJ_TESTS "Build the tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(CKJ_LLVM "Build the LLVM compiler and the host device, if LLVM 22 is found" ON)
option(CKJ_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
set(CKJ_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Library.cmake)

add_subdirectory(ir)
ckj_add_folders(passes lib/* lib/device/host)
if(CKJ_TOOLS OR CKJ_TESTS)
    ckj_add_folders(tools)
endif()
if(CKJ_TESTS)
    enable_testing()
    ckj_add_folders(examples bench tests)
endif()
