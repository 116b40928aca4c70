# Without this module, models still run on a GPU, but not as CUDA graphs.
find_package(CUDAToolkit 12.4 QUIET)
find_library(LibTorch_CUDA_LIBRARY torch_cuda PATHS "${LibTorch_LIBRARY_DIR}" NO_DEFAULT_PATH)
find_library(LibTorch_C10_CUDA_LIBRARY c10_cuda PATHS "${LibTorch_LIBRARY_DIR}" NO_DEFAULT_PATH)
if(CUDAToolkit_FOUND AND LibTorch_CUDA_LIBRARY)
  add_library(offramp_cuda MODULE record_graph.cpp)
  target_include_directories(offramp_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(offramp_cuda PRIVATE offramp_internal LibTorch::cpu "${LibTorch_CUDA_LIBRARY}"
                                             "${LibTorch_C10_CUDA_LIBRARY}" CUDA::cudart_static)
  add_dependencies(offramp offramp_cuda)
endif()
