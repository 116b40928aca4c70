if(NOT OFFRAMP_MEDIA)
  message(FATAL_ERROR "OFFRAMP_PYTHON needs OFFRAMP_MEDIA")
endif()

function(offramp_bindings target)
  target_include_directories(${target} SYSTEM BEFORE PRIVATE "${PYBIND11_INCLUDE_DIR}")
  target_link_libraries(${target} PRIVATE offramp offramp_internal Python::Module)
  # Conversion code is not hot, and pybind11 is slow to optimise.
  target_compile_options(${target} PRIVATE -O1)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
endfunction()

if(OFFRAMP_TORCH)
  add_library(offramp_python_tensors OBJECT tensors/tensors.cpp)
  target_link_libraries(offramp_python_tensors PRIVATE LibTorch::cpu)
else()
  add_library(offramp_python_tensors OBJECT tensors/without_torch.cpp)
endif()
offramp_bindings(offramp_python_tensors)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
Python_add_library(offramp_python MODULE WITH_SOABI ${sources})
offramp_bindings(offramp_python)
target_link_libraries(offramp_python PRIVATE offramp_python_tensors)
set_target_properties(offramp_python PROPERTIES OUTPUT_NAME _core)
if(OpenVINO_FOUND)
  add_dependencies(offramp_python offramp_openvino)
endif()

if(SKBUILD)
  set(package_folder offramp)
  set(rpath "$ORIGIN/lib")
else()
  set(package_folder "lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/offramp")
  file(RELATIVE_PATH library_from_package "/${package_folder}" "/${CMAKE_INSTALL_LIBDIR}")
  set(rpath "$ORIGIN/${library_from_package}" ${LibTorch_LIBRARY_DIR})
endif()
set_target_properties(offramp_python PROPERTIES INSTALL_RPATH "${rpath}")

# An OpenVINO that is not Python's is found as any other library is.
if(OpenVINO_FOUND AND OpenVINO_LIBRARY_DIR STREQUAL "${openvino_package}/libs")
  cmake_path(GET OpenVINO_LIBRARY FILENAME openvino_library)
endif()
if(OFFRAMP_TORCH)
  set(torch_version "${LibTorch_VERSION}")
endif()
file(CONFIGURE OUTPUT _build.py CONTENT [[
VERSION = "${PROJECT_VERSION}"
TORCH_VERSION = "${torch_version}"
OPENVINO_VERSION = "${OpenVINO_VERSION}"
OPENVINO_LIBRARY = "${openvino_library}"
]])
install(TARGETS offramp_python DESTINATION "${package_folder}")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/_build.py" DESTINATION "${package_folder}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/python/offramp/" DESTINATION "${package_folder}" PATTERN __pycache__ EXCLUDE)
