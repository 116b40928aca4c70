# Each layer of src/ is a target that names what it uses. Together they make the one library.

# offramp_layer(NAME FOLDERS folder... [USES layer...] [HIDES layer...] [LINKS library...] [OPTIONS flag...] [DEFINES name...])
# The layers above it may call what it uses, but not what it hides.
function(offramp_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "FOLDERS;USES;HIDES;LINKS;OPTIONS;DEFINES")
  set(target offramp_${name})
  list(TRANSFORM layer_FOLDERS APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(${target} OBJECT ${sources})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition ${layer_OPTIONS})
  target_compile_definitions(${target} PRIVATE ${layer_DEFINES})
  target_link_libraries(${target} PRIVATE offramp_internal ${layer_LINKS})
  target_link_libraries(offramp PRIVATE "$<BUILD_INTERFACE:${target}>")
  if(NOT OFFRAMP_DEVELOP OR OFFRAMP_SANITIZE)
    return()
  endif()

  # Linked alone with what it names, a layer fails to build if it calls anything else.
  add_library(${target}_alone SHARED "$<TARGET_OBJECTS:${target}>")
  set_target_properties(${target}_alone PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/layers")
  list(TRANSFORM layer_USES REPLACE ".+" "offramp_\\0_alone")
  list(TRANSFORM layer_HIDES REPLACE ".+" "offramp_\\0_alone")
  target_link_libraries(${target}_alone PUBLIC ${layer_USES} PRIVATE ${layer_HIDES} offramp_internal ${layer_LINKS})
  target_link_options(${target}_alone PRIVATE LINKER:--no-undefined)
endfunction()
