# Each layer uses only those before it.
set(layers base image policy track gate hub backends/native/ops backends/native/ops/kernels backends/native/store backends/native/nets streams)
if(OFFRAMP_MEDIA)
  list(APPEND layers media http serve streams/live streams/jobs eval train/gate train/native)
endif()
list(TRANSFORM layers APPEND "/*.cpp")
file(GLOB sources CONFIGURE_DEPENDS ${layers})
file(GLOB vectorised CONFIGURE_DEPENDS backends/native/ops/kernels/*.cpp backends/native/ops/packed_matrix.cpp backends/native/ops/narrow_weights.cpp backends/native/ops/input_statistics.cpp backends/native/ops/winograd.cpp image/*.cpp track/*.cpp gate/*.cpp train/gate/augmentation.cpp)
set_source_files_properties(${vectorised} PROPERTIES COMPILE_OPTIONS "-O3")
# Boost is slow to optimise, and reading headers is not where a server's time goes.
set_source_files_properties(http/server.cpp PROPERTIES COMPILE_OPTIONS "-O1" )
# Eigen would start OpenMP threads for these small products, whatever number the caller asked for.
set_source_files_properties(gate/tiny_teem.cpp PROPERTIES COMPILE_DEFINITIONS EIGEN_DONT_PARALLELIZE)

# The private headers and what they include, for the library and its tests.
add_library(offramp_internal INTERFACE)
target_include_directories(offramp_internal INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(offramp_internal SYSTEM INTERFACE "${EIGEN_INCLUDE_DIR}" "${JSON_INCLUDE_DIR}"
                                                             "${XXHASH_INCLUDE_DIR}" "${HIGHWAY_INCLUDE_DIR}")
target_link_libraries(offramp_internal INTERFACE LibTorch::cpu Threads::Threads)
# By flag, not by path, so that the copy of the OpenMP runtime that LibTorch brings serves both.
target_compile_options(offramp_internal INTERFACE ${OpenMP_CXX_FLAGS})
target_link_options(offramp_internal INTERFACE ${OpenMP_CXX_FLAGS})

file(RELATIVE_PATH models_from_library "/${CMAKE_INSTALL_LIBDIR}" "/${OFFRAMP_DATA_DIR}/models")
add_library(offramp SHARED ${sources})
add_library(offramp::offramp ALIAS offramp)
target_compile_features(offramp PUBLIC cxx_std_20)
target_compile_options(offramp PRIVATE -fno-semantic-interposition)
target_include_directories(offramp PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                          "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_definitions(
  offramp
  PRIVATE OFFRAMP_VERSION="${PROJECT_VERSION}"
          OFFRAMP_MODELS_FROM_LIBRARY="${models_from_library}"
          OFFRAMP_WITH_DOWNLOADS=$<BOOL:${OFFRAMP_DOWNLOADS}>
          HWY_WANT_AVX3_DL # For VNNI.
          # The kernels keep arrays of vectors, which needs a vector size known at compile time.
          "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
target_link_libraries(offramp PRIVATE "$<BUILD_INTERFACE:offramp_internal>" "${HIGHWAY_LIBRARY}" ${CMAKE_DL_LIBS})
if(OFFRAMP_DOWNLOADS)
  target_link_libraries(offramp PRIVATE CURL::libcurl OpenSSL::SSL OpenSSL::Crypto)
endif()

# Without this module, models still run on a GPU, but not as CUDA graphs.
find_package(CUDAToolkit QUIET)
find_library(LibTorch_CUDA_LIBRARY torch_cuda PATHS "${LibTorch_LIBRARY_DIR}" NO_DEFAULT_PATH)
find_library(LibTorch_C10_CUDA_LIBRARY c10_cuda PATHS "${LibTorch_LIBRARY_DIR}" NO_DEFAULT_PATH)
if(CUDAToolkit_FOUND AND LibTorch_CUDA_LIBRARY)
  add_library(offramp_cuda MODULE backends/native/cuda/record_graph.cpp)
  target_include_directories(offramp_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(offramp_cuda PRIVATE offramp_internal "${LibTorch_CUDA_LIBRARY}" "${LibTorch_C10_CUDA_LIBRARY}" CUDA::cudart_static)
  add_dependencies(offramp offramp_cuda)
endif()

if(OFFRAMP_MEDIA)
  target_link_libraries(offramp PRIVATE PkgConfig::MEDIA)
  target_include_directories(offramp SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})
  file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
  add_executable(offramp_cli ${cli_sources})
  set_target_properties(offramp_cli PROPERTIES OUTPUT_NAME offramp)
  target_include_directories(offramp_cli PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_include_directories(offramp_cli SYSTEM PRIVATE "${CLI11_INCLUDE_DIR}" "${JSON_INCLUDE_DIR}")
  target_link_libraries(offramp_cli PRIVATE offramp)
endif()
