# Finds the system libraries. A missing one stops the build with the line that installs them.

file(STRINGS "${PROJECT_SOURCE_DIR}/cmake/debian-packages.txt" OFFRAMP_DEBIAN_PACKAGES REGEX "^[^#]")
list(JOIN OFFRAMP_DEBIAN_PACKAGES " " OFFRAMP_DEBIAN_PACKAGES)

function(offramp_require found what)
  if(NOT ${found})
    message(FATAL_ERROR "Offramp needs ${what}. On Debian or Ubuntu:\n"
                        "  sudo apt-get install ${OFFRAMP_DEBIAN_PACKAGES}\n")
  endif()
endfunction()

macro(offramp_find_package name)
  find_package(${name} ${ARGN} QUIET)
  offramp_require(${name}_FOUND ${name})
endmacro()

macro(offramp_find_modules prefix)
  offramp_find_package(PkgConfig)
  pkg_check_modules(${prefix} QUIET IMPORTED_TARGET ${ARGN})
  offramp_require(${prefix}_FOUND "${ARGN}")
endmacro()

macro(offramp_find_header variable header)
  find_path(${variable} ${header} ${ARGN})
  offramp_require(${variable} ${header})
endmacro()

if(OFFRAMP_PYTHON)
  offramp_find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
endif()
find_package(LibTorch 2.11 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)
offramp_find_header(EIGEN_INCLUDE_DIR Eigen/Core PATH_SUFFIXES eigen3)
offramp_find_header(JSON_INCLUDE_DIR nlohmann/json.hpp)
offramp_find_header(XXHASH_INCLUDE_DIR xxhash.h)
offramp_find_header(HIGHWAY_INCLUDE_DIR hwy/highway.h)
find_library(HIGHWAY_LIBRARY hwy)
offramp_require(HIGHWAY_LIBRARY Highway)

if(OFFRAMP_DOWNLOADS)
  offramp_find_package(CURL)
  offramp_find_package(OpenSSL COMPONENTS Crypto)
endif()
if(OFFRAMP_MEDIA)
  offramp_find_modules(MEDIA libavformat>=59.27 libavcodec libavfilter libavutil libswscale libjpeg libexif)
  offramp_find_header(CLI11_INCLUDE_DIR CLI/CLI.hpp)
endif()
