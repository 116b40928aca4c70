include(CMakePackageConfigHelpers)

# A wheel uses the torch that Python finds. Any other install keeps the LibTorch it was built with.
file(RELATIVE_PATH library_from_program "/${CMAKE_INSTALL_BINDIR}" "/${CMAKE_INSTALL_LIBDIR}")
if(SKBUILD)
  set(torch_folder "")
  install(PROGRAMS python/launcher.py DESTINATION "${SKBUILD_SCRIPTS_DIR}" RENAME offramp)
else()
  set(torch_folder "${LibTorch_LIBRARY_DIR}")
endif()

set_target_properties(offramp PROPERTIES INSTALL_RPATH "${torch_folder}")
install(TARGETS offramp EXPORT offramp-targets)
if(TARGET offramp_cuda)
  set_target_properties(offramp_cuda PROPERTIES INSTALL_RPATH "${torch_folder}")
  install(TARGETS offramp_cuda DESTINATION "${CMAKE_INSTALL_LIBDIR}")
endif()
install(DIRECTORY models DESTINATION "${OFFRAMP_DATA_DIR}")

if(OFFRAMP_MEDIA)
  set_target_properties(offramp_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${library_from_program}")
  install(TARGETS offramp_cli)
endif()

if(NOT SKBUILD)
  set(config_folder "${CMAKE_INSTALL_LIBDIR}/cmake/offramp")
  configure_file(cmake/offramp-config.cmake.in offramp-config.cmake @ONLY)
  write_basic_package_version_file(offramp-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(DIRECTORY include/offramp TYPE INCLUDE)
  install(EXPORT offramp-targets NAMESPACE offramp:: DESTINATION "${config_folder}")
  install(FILES "${PROJECT_BINARY_DIR}/offramp-config.cmake" "${PROJECT_BINARY_DIR}/offramp-config-version.cmake"
                cmake/FindLibTorch.cmake DESTINATION "${config_folder}")
endif()
