if(OpenVINO_FOUND)
  add_executable(offramp_onnx_timer onnx_timer/main.cpp)
  target_link_libraries(offramp_onnx_timer PRIVATE offramp offramp_internal openvino::runtime)
endif()

if(NOT OFFRAMP_TORCH)
  return()
endif()

find_package(benchmark REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(offramp_benchmarks ${sources})
target_link_libraries(offramp_benchmarks PRIVATE offramp offramp_internal LibTorch::cpu benchmark::benchmark_main)

add_executable(offramp_timer timer/main.cpp)
target_link_libraries(offramp_timer PRIVATE offramp offramp_internal LibTorch::cpu)
