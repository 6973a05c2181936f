cmake_minimum_required(VERSION 3.25)
project(Grapnel VERSION 0.1.0 DESCRIPTION "A debugger for TensorFlow graph optimization" LANGUAGES C CXX)

option(GRAPNEL_CUDA "Build the CUDA kernels, if a toolkit of version 12 or later is found" ON)
option(GRAPNEL_TESTS "Build the tests and benchmarks" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
include(cmake/Toolchain.cmake)

find_package(mimalloc REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Qt6 6.4 REQUIRED COMPONENTS Core Svg Widgets)

# Each layer links only those before it.
add_subdirectory(kernels)
add_subdirectory(core)
add_subdirectory(passes)
add_subdirectory(views)
add_subdirectory(app)
if(GRAPNEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
