include(Layers)

# The private headers and the header-only libraries, for the layers, the programs and the tests.
add_library(offramp_internal INTERFACE)
target_include_directories(offramp_internal INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(offramp_internal SYSTEM INTERFACE "${EIGEN_INCLUDE_DIR}" "${JSON_INCLUDE_DIR}"
                                                             "${XXHASH_INCLUDE_DIR}")
target_link_libraries(offramp_internal INTERFACE Threads::Threads)
# By flag, not by path, so that the copy of the OpenMP runtime that LibTorch brings serves both.
target_compile_options(offramp_internal INTERFACE ${OpenMP_CXX_FLAGS})
target_link_options(offramp_internal INTERFACE ${OpenMP_CXX_FLAGS})
# Eigen would start OpenMP threads for small products, whatever number the caller asked for.
target_compile_definitions(offramp_internal INTERFACE EIGEN_DONT_PARALLELIZE)

add_library(offramp_highway INTERFACE)
target_include_directories(offramp_highway SYSTEM INTERFACE "${HIGHWAY_INCLUDE_DIR}")
target_link_libraries(offramp_highway INTERFACE "${HIGHWAY_LIBRARY}")
target_compile_definitions(
  offramp_highway
  INTERFACE HWY_WANT_AVX3_DL # For VNNI.
            # The kernels keep arrays of vectors, which needs a vector size known at compile time.
            "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

add_library(offramp_curl INTERFACE)
target_compile_definitions(offramp_curl INTERFACE OFFRAMP_WITH_DOWNLOADS=$<BOOL:${OFFRAMP_DOWNLOADS}>)
if(OFFRAMP_DOWNLOADS)
  target_link_libraries(offramp_curl INTERFACE CURL::libcurl OpenSSL::SSL OpenSSL::Crypto)
endif()

add_library(offramp SHARED)
add_library(offramp::offramp ALIAS offramp)
target_compile_features(offramp PUBLIC cxx_std_20) # All that the public headers ask of a program.
target_include_directories(offramp PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                          "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")

file(RELATIVE_PATH models_from_library "/${CMAKE_INSTALL_LIBDIR}" "/${OFFRAMP_DATA_DIR}/models")
offramp_layer(base FOLDERS base LINKS ${CMAKE_DL_LIBS} DEFINES OFFRAMP_VERSION="${PROJECT_VERSION}"
              OFFRAMP_MODELS_FROM_LIBRARY="${models_from_library}")
offramp_layer(image FOLDERS image USES base LINKS offramp_highway OPTIONS -O3)
# Highway includes a kernel's file again for each instruction set.
set_source_files_properties(image/resample_kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# GCC lets a class hold private types only in the file that it was asked to compile.
set_source_files_properties(streams/offload.cpp http/client.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
offramp_layer(policy FOLDERS policy USES base)
offramp_layer(track FOLDERS track USES image OPTIONS -O3)
offramp_layer(gate FOLDERS gate USES track policy OPTIONS -O3)
offramp_layer(models FOLDERS models USES image)
offramp_layer(hub FOLDERS hub USES models gate LINKS offramp_curl)

if(OFFRAMP_TORCH)
  set(native backends/native)
  offramp_layer(native FOLDERS ${native}/ops ${native}/ops/kernels ${native}/store ${native}/nets USES hub gate
                LINKS LibTorch::cpu offramp_highway ${CMAKE_DL_LIBS})
  set_target_properties(offramp_native PROPERTIES UNITY_BUILD OFF)
  file(GLOB vectorised CONFIGURE_DEPENDS ${native}/ops/kernels/*.cpp ${native}/ops/packed_matrix.cpp
       ${native}/ops/narrow_weights.cpp ${native}/ops/input_statistics.cpp ${native}/ops/winograd.cpp)
  set_source_files_properties(${vectorised} PROPERTIES COMPILE_OPTIONS -O3)
  add_subdirectory(${native}/cuda)
else()
  offramp_layer(native FOLDERS backends/without_torch USES hub)
endif()
if(OpenVINO_FOUND)
  add_subdirectory(backends/openvino)
endif()
offramp_layer(backends FOLDERS backends USES hub HIDES native LINKS ${CMAKE_DL_LIBS})
offramp_layer(streams FOLDERS streams USES backends gate)

if(NOT OFFRAMP_MEDIA)
  return()
endif()

offramp_layer(media FOLDERS media USES image LINKS PkgConfig::MEDIA ${CMAKE_DL_LIBS})
offramp_layer(http FOLDERS http USES base LINKS offramp_curl)
target_include_directories(offramp_http SYSTEM PRIVATE ${BEAST_INCLUDE_DIR})
# Boost is slow to optimise, and reading headers is not where a server's time goes.
set_source_files_properties(http/server.cpp PROPERTIES COMPILE_OPTIONS -O1)
offramp_layer(jobs FOLDERS streams/live streams/jobs USES streams media http LINKS PkgConfig::MEDIA)
offramp_layer(eval FOLDERS eval USES streams media)
set_source_files_properties(train/gate/augmentation.cpp train/gate/tiny_teem_fit.cpp PROPERTIES COMPILE_OPTIONS -O3)
if(OFFRAMP_TORCH)
  offramp_layer(train FOLDERS train/gate train/native USES eval native LINKS LibTorch::cpu)
  offramp_layer(serve FOLDERS serve USES streams media http native LINKS LibTorch::cpu)
else()
  offramp_layer(train FOLDERS train/gate train/without_torch USES eval native)
  offramp_layer(serve FOLDERS serve/without_torch USES streams native)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(offramp_cli ${cli_sources})
set_target_properties(offramp_cli PROPERTIES OUTPUT_NAME offramp)
target_include_directories(offramp_cli PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(offramp_cli SYSTEM PRIVATE "${CLI11_INCLUDE_DIR}" "${JSON_INCLUDE_DIR}")
target_link_libraries(offramp_cli PRIVATE offramp)
if(OpenVINO_FOUND)
  add_dependencies(offramp_cli offramp_openvino)
endif()
