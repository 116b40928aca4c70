# Apart from the other benchmarks, since it must build on a GPU host that has no FFmpeg.
add_executable(offramp_devices main.cpp)
target_link_libraries(offramp_devices PRIVATE offramp offramp_internal LibTorch::cpu)
