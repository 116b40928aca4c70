# Defines LibTorch::cpu and LibTorch_VERSION.
#
# Looks under LibTorch_ROOT, then in the torch package of Python_EXECUTABLE, then in the usual prefixes.
# PyTorch's own TorchConfig.cmake is not used: with a CUDA wheel it demands the CUDA toolkit, and it
# links libraries that add seconds to every start.

if(NOT LibTorch_ROOT AND NOT LibTorch_CPU_LIBRARY)
  find_package(Python QUIET COMPONENTS Interpreter)
  if(Python_Interpreter_FOUND)
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -c
              "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0], end='')"
      OUTPUT_VARIABLE LibTorch_ROOT ERROR_QUIET)
  endif()
endif()

find_path(LibTorch_INCLUDE_DIR ATen/ATen.h HINTS "${LibTorch_ROOT}/include")
find_library(LibTorch_CPU_LIBRARY torch_cpu HINTS "${LibTorch_ROOT}/lib")
find_library(LibTorch_C10_LIBRARY c10 HINTS "${LibTorch_ROOT}/lib")

if(EXISTS "${LibTorch_INCLUDE_DIR}/torch/headeronly/version.h")
  file(READ "${LibTorch_INCLUDE_DIR}/torch/headeronly/version.h" _libtorch_header)
  string(REGEX MATCH "\"([0-9]+\\.[0-9]+\\.[0-9]+)" _libtorch_match "${_libtorch_header}")
  set(LibTorch_VERSION "${CMAKE_MATCH_1}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(
  LibTorch
  REQUIRED_VARS LibTorch_CPU_LIBRARY LibTorch_C10_LIBRARY LibTorch_INCLUDE_DIR LibTorch_VERSION
  VERSION_VAR LibTorch_VERSION
  REASON_FAILURE_MESSAGE "run `pip install torch`, or pass -DLibTorch_ROOT=<folder with include/ and lib/>")

if(LibTorch_FOUND AND NOT TARGET LibTorch::cpu)
  add_library(LibTorch::cpu INTERFACE IMPORTED)
  target_include_directories(LibTorch::cpu INTERFACE "${LibTorch_INCLUDE_DIR}"
                                                     "${LibTorch_INCLUDE_DIR}/torch/csrc/api/include")
  target_link_libraries(LibTorch::cpu INTERFACE "${LibTorch_CPU_LIBRARY}" "${LibTorch_C10_LIBRARY}")
  get_filename_component(LibTorch_LIBRARY_DIR "${LibTorch_CPU_LIBRARY}" DIRECTORY)
endif()
