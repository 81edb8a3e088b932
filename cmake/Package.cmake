# Installation and packages. Every path in them is relative, so the tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS ckjit ckjit_static EXPORT ckjit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ckjit TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(DIRECTORY docs/ TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ckjit)
install(EXPORT ckjit NAMESPACE ckjit:: FILE ckjitConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(ckjitConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/ckjitConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ckjit.pc.in ckjit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ckjit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_NAME ck-jit)
set(CPACK_PACKAGE_CONTACT "The ck-jit project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.34), libjansson4")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libllvm22)
include(CPack)
