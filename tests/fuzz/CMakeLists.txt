file(GLOB sources CONFIGURE_DEPENDS *targets.cpp)
add_library(offramp_fuzz_targets STATIC ${sources} mutate.cpp ../cpp/tiny_models.cpp)
target_include_directories(offramp_fuzz_targets PUBLIC . ../cpp)
target_compile_definitions(offramp_fuzz_targets
                           PUBLIC OFFRAMP_WITH_DOWNLOADS=$<BOOL:${OFFRAMP_DOWNLOADS}>
                           PRIVATE OFFRAMP_STORED_SAMPLES="${PROJECT_SOURCE_DIR}/tests/python/stored")
target_compile_options(offramp_fuzz_targets PRIVATE -O0)
target_link_libraries(offramp_fuzz_targets PUBLIC offramp offramp_internal LibTorch::cpu PRIVATE PkgConfig::MEDIA)

if(OFFRAMP_SANITIZE STREQUAL "address")
  add_executable(offramp_fuzz main.cpp)
  target_link_options(offramp_fuzz PRIVATE -fsanitize=fuzzer)
else()
  add_library(offramp_fuzz OBJECT main.cpp) # It is compiled and linted, though there is no libFuzzer to link.
endif()
target_link_libraries(offramp_fuzz PRIVATE offramp_fuzz_targets)
