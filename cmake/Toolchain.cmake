# Names a C compiler that is too old, in place of the syntax errors that it would report.
include(CheckSourceCompiles)

set(CMAKE_C_STANDARD 23)
check_source_compiles(C "
    enum small : char { ONE = 1 };
    [[nodiscard]] static typeof(1) get_two(void) { constexpr int two = 2; return two; }
    int main(void) { return get_two() - ONE; }" CKJ_COMPILER_HAS_C23)
if(NOT CKJ_COMPILER_HAS_C23)
    message(FATAL_ERROR "${CMAKE_C_COMPILER} (${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}) "
        "is too old: ck-jit needs C23, from GCC 13 or Clang 19 on")
endif()
set(CMAKE_C_STANDARD_REQUIRED ON)
