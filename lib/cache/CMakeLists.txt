target_sources(ckjit_objects PRIVATE disk.c entry.c folder.c key.c memory.c upkeep.c)

set(patterns ir/*.[ch] passes/*.[ch] lib/*.[ch] include/*.h)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
set(script ${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake)
set(output ${CMAKE_CURRENT_BINARY_DIR}/build_id.c)
add_custom_command(OUTPUT ${output} DEPENDS ${sources} ${script} COMMENT "Hashing the sources"
    COMMAND ${CMAKE_COMMAND} "-DSOURCES=${sources}" -DOUTPUT=${output} -P ${script} VERBATIM)

add_library(ckjit_build_id OBJECT ${output})
set_target_properties(ckjit_build_id PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_sources(ckjit PRIVATE $<TARGET_OBJECTS:ckjit_build_id>)
target_sources(ckjit_static PRIVATE $<TARGET_OBJECTS:ckjit_build_id>)
