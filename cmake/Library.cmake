# libckjit, shared and static. Every folder adds its sources to ckjit_objects.
add_library(ckjit_objects OBJECT)
set_target_properties(ckjit_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(ckjit_objects PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(ckjit_objects SYSTEM PUBLIC ${CKJ_XXHASH_INCLUDE})
target_compile_definitions(ckjit_objects PUBLIC CKJ_VERSION="${PROJECT_VERSION}")
target_compile_definitions(ckjit_objects PRIVATE "CKJ_STATUS_ATTRIBUTES=[[nodiscard]]")
target_compile_options(ckjit_objects PRIVATE -fno-semantic-interposition)
target_link_libraries(ckjit_objects PUBLIC PkgConfig::Jansson Threads::Threads ${CMAKE_DL_LIBS} m)

add_library(ckjit SHARED)
target_link_libraries(ckjit PRIVATE ckjit_objects)
# Detached threads and exit handlers run its code, so it is never unloaded.
target_link_options(ckjit PRIVATE LINKER:--as-needed,-Bsymbolic-functions,-z,nodelete)
set_target_properties(ckjit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

# A program that links statically finds the private parts along its run path.
add_library(ckjit_static STATIC $<TARGET_OBJECTS:ckjit_objects>)
target_link_libraries(ckjit_static INTERFACE ${Jansson_LDFLAGS} pthread ${CMAKE_DL_LIBS} m)
target_link_options(ckjit_static INTERFACE LINKER:-rpath,$<TARGET_FILE_DIR:ckjit::static>)
set_target_properties(ckjit_static PROPERTIES OUTPUT_NAME ckjit EXPORT_NAME static)

foreach(library ckjit ckjit_static)
    target_include_directories(${library} INTERFACE
        $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
add_library(ckjit::ckjit ALIAS ckjit)
add_library(ckjit::static ALIAS ckjit_static)

# For programs of this project that call the library's internals.
add_library(ckjit_internal INTERFACE)
target_link_libraries(ckjit_internal INTERFACE ckjit_static)
target_include_directories(ckjit_internal INTERFACE ${PROJECT_SOURCE_DIR})

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# A project that builds ck-jit as a part of itself installs the library with its own programs, which
# find it and its private parts relative to themselves.
if(NOT PROJECT_IS_TOP_LEVEL)
    install(TARGETS ckjit LIBRARY NAMELINK_SKIP)
    foreach(library ckjit ckjit_static)
        target_link_options(${library} INTERFACE "LINKER:-rpath,$ORIGIN/${bin_to_lib}"
            "LINKER:-rpath,$ORIGIN")
    endforeach()
endif()

# Makes `target` a program or plugin that the library finds with ckj_locate_part.
function(ckj_private_part target)
    set_target_properties(${target} PROPERTIES PREFIX ""
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ckjit
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ckjit)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
    target_compile_definitions(${target} PRIVATE CKJ_VERSION="${PROJECT_VERSION}")
    add_dependencies(ckjit ${target})
    add_dependencies(ckjit_static ${target})
    install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/ckjit)
endfunction()

# ckj_program(NAME SOURCE...) builds bin/NAME against the public API; ckj_tool also installs it.
function(ckj_program name)
    add_executable(${name} ${ARGN})
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${name} PRIVATE ckjit Threads::Threads m)
endfunction()

function(ckj_tool name)
    ckj_program(${name} ${ARGN})
    set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib})
    install(TARGETS ${name})
endfunction()
