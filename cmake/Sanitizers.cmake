# Builds everything under Clang's sanitizers. tests/sanitize.mk drives it.

set(OFFRAMP_SANITIZE "" CACHE STRING "address (with UBSan, and the fuzzer's coverage) or thread")
if(NOT OFFRAMP_SANITIZE)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "OFFRAMP_SANITIZE needs Clang, for libFuzzer and for an OpenMP that ThreadSanitizer understands")
endif()

if(OFFRAMP_SANITIZE STREQUAL "address")
  # Eigen offsets the null pointer of an empty matrix, and never follows it.
  set(unchecked "${PROJECT_BINARY_DIR}/unchecked.txt")
  file(CONFIGURE OUTPUT "${unchecked}" CONTENT "[pointer-overflow]\nsrc:*/Eigen/*\n")
  # The kernels' loops would slow the fuzzer, and tell it nothing about a parser.
  set(uncovered "${PROJECT_BINARY_DIR}/uncovered.txt")
  file(CONFIGURE OUTPUT "${uncovered}" CONTENT "src:*/src/backends/native/ops/*\nsrc:*/src/image/*\nsrc:*/hwy/*\nsrc:*/Eigen/*\nsrc:*/xxhash.h\n")
  add_compile_options(-O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
                      "-fsanitize-ignorelist=${unchecked}" "-fsanitize-coverage-ignorelist=${uncovered}")
  add_link_options(-fsanitize=address,undefined)
elseif(OFFRAMP_SANITIZE STREQUAL "thread")
  add_compile_options(-O0 -fsanitize=thread)
  add_link_options(-fsanitize=thread)
else()
  message(FATAL_ERROR "OFFRAMP_SANITIZE is ${OFFRAMP_SANITIZE}; expected address or thread")
endif()

# libstdc++ 12's stable_sort calls a function that it has itself deprecated, and checked loops do not vectorise.
add_compile_options(-g1 -UNDEBUG -fno-omit-frame-pointer -Wno-deprecated-declarations -Wno-pass-failed)
add_compile_definitions(_GLIBCXX_ASSERTIONS OFFRAMP_SANITIZED)

# With a check at each access, the unrolled matrix kernel would take many minutes to optimise.
cmake_language(DEFER CALL set_source_files_properties src/backends/native/ops/kernels/gemm.cpp DIRECTORY src PROPERTIES COMPILE_OPTIONS -O0)
