# Also a project of its own: cmake -S examples -B build-examples -DCMAKE_PREFIX_PATH=<where Offramp is installed>
cmake_minimum_required(VERSION 4.4)
project(offramp_examples LANGUAGES CXX)

if(NOT TARGET offramp::offramp)
  find_package(offramp REQUIRED)
endif()

foreach(example classify_pictures count_people gate_own_detector)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE offramp::offramp)
endforeach()
