if(NOT OFFRAMP_MEDIA)
  message(FATAL_ERROR "OFFRAMP_PYTHON needs OFFRAMP_MEDIA")
endif()

# LibTorch brings pybind11's headers, so the module needs no other copy of them.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
Python_add_library(offramp_python MODULE WITH_SOABI ${sources})
target_link_libraries(offramp_python PRIVATE offramp offramp_internal)
# Conversion code is not hot, and pybind11 is slow to optimise.
target_compile_options(offramp_python PRIVATE -O1)
set_target_properties(offramp_python PROPERTIES OUTPUT_NAME _core CXX_VISIBILITY_PRESET hidden)

if(SKBUILD)
  set(package_folder offramp)
  set(rpath "$ORIGIN/lib")
else()
  set(package_folder "lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/offramp")
  file(RELATIVE_PATH library_from_package "/${package_folder}" "/${CMAKE_INSTALL_LIBDIR}")
  set(rpath "$ORIGIN/${library_from_package};${LibTorch_LIBRARY_DIR}")
endif()
set_target_properties(offramp_python PROPERTIES INSTALL_RPATH "${rpath}")

file(CONFIGURE OUTPUT _build.py CONTENT "VERSION = \"${PROJECT_VERSION}\"\nTORCH_VERSION = \"${LibTorch_VERSION}\"\n")
install(TARGETS offramp_python DESTINATION "${package_folder}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/_build.py" DESTINATION "${package_folder}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/python/offramp/" DESTINATION "${package_folder}" PATTERN __pycache__ EXCLUDE)
