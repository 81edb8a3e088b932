# Each NAME.c in unit/ and plan/ is a Check program, bin/test-NAME. Everything under lit/ runs as one test.
pkg_check_modules(Check REQUIRED IMPORTED_TARGET check)
if(DEFINED ENV{CKJ_REQUIRE_COMGR} AND NOT CKJ_COMGR)
    message(FATAL_ERROR "Both compilers are to be tested, but there is no comgr")
endif()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_link_libraries(test_support PUBLIC ckjit_internal PkgConfig::Check)
target_compile_definitions(test_support PUBLIC
    CKJ_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CKJ_BINARY_DIR="${PROJECT_BINARY_DIR}")

# Makes a test of each source, named after it, in a program whose name starts with "test-".
function(ckj_check_programs prefix library)
    foreach(source ${ARGN})
        cmake_path(GET source STEM name)
        add_executable(test-${prefix}${name} ${source})
        target_link_libraries(test-${prefix}${name} PRIVATE ${library})
        add_test(NAME ${prefix}${name} COMMAND test-${prefix}${name})
    endforeach()
endfunction()

file(GLOB units CONFIGURE_DEPENDS unit/*.c plan/*.c)
ckj_check_programs("" test_support ${units})

foreach(function malloc calloc realloc reallocarray aligned_alloc strdup open_memstream mmap)
    target_link_options(test-allocation PRIVATE LINKER:--wrap=${function})
endforeach()

if(TARGET ckjit_llvm)
    find_program(CKJ_LIT NAMES lit lit.py HINTS ${CKJ_LLVM_BIN} ${CKJ_LLVM_BIN}/../build/utils/lit
        REQUIRED)
    configure_file(lit/lit.site.cfg.in lit/lit.site.cfg @ONLY)
    add_test(NAME lit COMMAND ${CKJ_LIT} -sv ${CMAKE_CURRENT_BINARY_DIR}/lit)
endif()

foreach(folder docs fuzz gemm kernels mocks package)
    add_subdirectory(${folder})
endforeach()
