# A module, opened for the first exported model: linking OpenVINO would slow every other start.
file(GLOB sources CONFIGURE_DEPENDS *.cpp families/*.cpp)
add_library(offramp_openvino MODULE ${sources})
target_compile_options(offramp_openvino PRIVATE -fno-semantic-interposition)
target_link_libraries(offramp_openvino PRIVATE offramp offramp_internal openvino::runtime "${YAML_LIBRARY}")
set_source_files_properties(families/decoding.cpp families/ultralytics.cpp PROPERTIES COMPILE_OPTIONS -O3)
