# A project that uses ck-jit: from the git repository CKJIT_URL if that is set, else as installed.
cmake_minimum_required(VERSION 4.4)
project(consumer C)

if(CKJIT_URL)
    include(FetchContent)
    FetchContent_Declare(ckjit GIT_REPOSITORY ${CKJIT_URL} GIT_TAG main)
    FetchContent_MakeAvailable(ckjit)
else()
    find_package(ckjit 0.1 REQUIRED)
endif()

add_executable(shared gemm.c)
target_link_libraries(shared PRIVATE ckjit::ckjit)

add_executable(static gemm.c)
target_link_libraries(static PRIVATE ckjit::static)

install(TARGETS shared static)
