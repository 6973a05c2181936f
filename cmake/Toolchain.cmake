set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# moc needs nothing from the layers below, so no layer waits for them.
set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
include_directories(${PROJECT_SOURCE_DIR})

# Designated initializers are used to leave fields at their defaults.
set(GRAPNEL_WARNINGS -Wall -Wextra -Wpedantic -Werror -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 raises these falsely inside its own std::string and intrinsics.
  list(APPEND GRAPNEL_WARNINGS -Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 15 raises this falsely for an initializer list in one arm of a conditional.
  list(APPEND GRAPNEL_WARNINGS -Wno-dangling-pointer)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # It suspects any function that takes a temporary and returns a reference.
  list(APPEND GRAPNEL_WARNINGS -Wno-dangling-reference)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # It reports what GCC 12's standard library uses inside its own std::stable_sort.
  list(APPEND GRAPNEL_WARNINGS -Wno-deprecated-declarations)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${GRAPNEL_WARNINGS}>")

if(GRAPNEL_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options($<$<BOOL:${GRAPNEL_FUZZ}>:-fsanitize=fuzzer-no-link>)
  add_link_options(-fsanitize=address,undefined -fuse-ld=lld)
  set(GRAPNEL_CUDA OFF)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Without this, ccache passes over whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

if(GRAPNEL_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()
if(GRAPNEL_CUDA AND CUDAToolkit_FOUND)
  # An nvcc may refuse this machine's C++ compiler.
  include(CheckLanguage)
  if(NOT DEFINED ENV{CUDACXX})
    set(ENV{CUDACXX} ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  check_language(CUDA)
endif()
if(GRAPNEL_CUDA AND CMAKE_CUDA_COMPILER)
  # Machine code for each generation from Turing to Hopper, and PTX for what comes after.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90 CACHE STRING "The GPUs to compile for")
  set(CMAKE_CUDA_STANDARD 20)
  enable_language(CUDA)
  # Debian 12's CMake is one patch release too old to know this flag.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  # The stream that all threads share cannot be recorded into a graph.
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;--default-stream=per-thread>")
else()
  set(GRAPNEL_CUDA OFF)
endif()

# Compiles a target in a few units, each of which instantiates the standard templates once. A source
# goes to the unit of the first pattern that its path matches, or else to that of the rest.
function(grapnel_join name)
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${name} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(RELATIVE_PATH source BASE_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE path)
    set(unit rest)
    foreach(pattern IN LISTS ARGN)
      if(path MATCHES "/(${pattern})/")
        string(REGEX REPLACE "\\|.*" "" unit ${pattern})
        string(MAKE_C_IDENTIFIER ${unit} unit)
        break()
      endif()
    endforeach()
    if(GRAPNEL_APART AND path MATCHES "${GRAPNEL_APART}")
      continue()
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
endfunction()

# A static library of all the sources under the current folder.
function(grapnel_layer name)
  cmake_parse_arguments(LAYER "" "" "EXCLUDE;UNITS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp *.h)
  list(REMOVE_ITEM sources "" ${LAYER_EXCLUDE})
  add_library(${name} STATIC ${sources})
  grapnel_join(${name} ${LAYER_UNITS})
endfunction()

# Parsing these anew for each source would take half of the build. Sources still name their includes.
function(grapnel_precompile name)
  set(headers algorithm any cmath deque filesystem functional map memory numeric optional ranges set span
      stop_token string unordered_map unordered_set variant vector fmt/format.h ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${name} PRIVATE ${headers})
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>)
  # Clang would refuse its own after a system upgrade, which can change a date unseen by Ninja.
  target_compile_options(${name} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()
