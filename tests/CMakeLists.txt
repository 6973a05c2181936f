find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
find_package(hwy REQUIRED)
find_package(leveldb REQUIRED)
find_package(Qt6 REQUIRED COMPONENTS Test)
pkg_check_modules(Minizip REQUIRED IMPORTED_TARGET minizip)

# Tests spend their time in the libraries, and compile twice as fast unoptimized.
function(grapnel_test_program name)
  cmake_parse_arguments(PROGRAM "" "" "FILES;LINKS;UNITS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${PROGRAM_FILES})
  add_executable(${name} ${sources})
  grapnel_join(${name} ${PROGRAM_UNITS})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE ${PROGRAM_LINKS})
endfunction()

add_library(grapnel_test_support STATIC
  fuzz/program_target.cpp fuzz/targets.cpp support/net.cpp support/program_file.cpp
  support/random_graph.cpp support/scratch.cpp)
grapnel_join(grapnel_test_support)
target_compile_options(grapnel_test_support PRIVATE -O0)
target_compile_definitions(grapnel_test_support PUBLIC GRAPNEL_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(grapnel_test_support PUBLIC grapnel_passes nlohmann_json::nlohmann_json Qt6::Gui
                      PRIVATE leveldb::leveldb PkgConfig::Minizip)

add_library(grapnel_onnx_net OBJECT support/onnx_net.cpp)
target_compile_options(grapnel_onnx_net PRIVATE -O0)
target_link_libraries(grapnel_onnx_net PUBLIC grapnel_test_support grapnel_generated GTest::gmock_main)

add_library(grapnel_backend_suite OBJECT support/backend_suite.cpp)
target_link_libraries(grapnel_backend_suite PUBLIC grapnel_kernels GTest::gmock_main)

grapnel_test_program(kernel_tests FILES kernels/*.cpp LINKS grapnel_backend_suite Eigen3::Eigen hwy::hwy)
set_source_files_properties(kernels/backends.cpp PROPERTIES COMPILE_OPTIONS -O1)
grapnel_test_program(graph_tests FILES core/*.cpp onnx/*.cpp tflite/*.cpp pytorch/*.cpp passes/*.cpp UNITS "onnx|tflite|pytorch"
                     LINKS grapnel_onnx_net nlohmann_json::nlohmann_json)
grapnel_precompile(graph_tests gmock/gmock.h)
add_test(NAME kernels COMMAND kernel_tests)
# In parts, or a sanitized run would end on one core.
foreach(shard RANGE 3)
  add_test(NAME graphs_${shard} COMMAND ${CMAKE_COMMAND} -E env GTEST_TOTAL_SHARDS=4 GTEST_SHARD_INDEX=${shard} $<TARGET_FILE:graph_tests>)
endforeach()

grapnel_test_program(engine_tests FILES engines/*.cpp LINKS grapnel_onnx_net)
add_test(NAME engines COMMAND engine_tests --gtest_filter=-TensorFlow.*)
add_test(NAME tensorflow COMMAND engine_tests --gtest_filter=TensorFlow.*)
set_tests_properties(tensorflow PROPERTIES SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]")

grapnel_test_program(window_tests FILES app/window/*.cpp app/window/window_suite.h
  LINKS grapnel_test_support grapnel_app Qt6::Test)
set_target_properties(window_tests PROPERTIES AUTOMOC ON)
function(grapnel_window_suites)
  foreach(suite IN LISTS ARGN)
    add_test(NAME ${suite} COMMAND window_tests ${suite})
  endforeach()
  # Qt, Fontconfig and Graphviz keep their caches to the end.
  set_tests_properties(${ARGN} PROPERTIES ENVIRONMENT "QT_QPA_PLATFORM=offscreen;ASAN_OPTIONS=detect_leaks=0")
endfunction()
grapnel_window_suites(monkey)

# Only Clang links these. They are declared in every build, so that clang-tidy has their flags.
foreach(kind Model Checkpoint Npy Program)
  string(TOLOWER ${kind}_fuzzer fuzzer)
  add_executable(${fuzzer} EXCLUDE_FROM_ALL fuzz/main.cpp)
  target_compile_definitions(${fuzzer} PRIVATE GRAPNEL_FUZZ_TARGET=feed${kind})
  target_link_libraries(${fuzzer} PRIVATE grapnel_test_support -fsanitize=fuzzer)
endforeach()
target_sources(model_fuzzer PRIVATE fuzz/model_mutator.cpp)

if(GRAPNEL_SANITIZE)
  set_tests_properties(kernels graphs_0 graphs_1 graphs_2 graphs_3 engines tensorflow PROPERTIES ENVIRONMENT LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/fuzz/leaks.supp)
  return()
endif()

grapnel_test_program(program_tests FILES views/*.cpp app/*.cpp
                     LINKS grapnel_test_support grapnel_app GTest::gmock_main nlohmann_json::nlohmann_json Qt6::Test)
target_compile_definitions(program_tests PRIVATE GRAPNEL_PROGRAM="$<TARGET_FILE:grapnel>")
add_dependencies(program_tests grapnel)
# `./dev test` installs the engines there.
function(grapnel_script name script)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/build/engines/bin/python -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:grapnel>)
endfunction()
grapnel_script(golden golden/run.py)
grapnel_script(every_op conformance/every_op.py)
grapnel_script(fusions conformance/fusions.py)
grapnel_script(opsets conformance/opsets.py)
grapnel_script(precisions conformance/precisions.py)
grapnel_script(programs conformance/programs.py)
grapnel_script(random_graphs conformance/random_graphs.py)
grapnel_script(refusals conformance/refusals.py)
grapnel_script(on_gpu conformance/on_gpu.py)
set_tests_properties(on_gpu PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME program COMMAND program_tests)
set_tests_properties(program PROPERTIES ENVIRONMENT QT_QPA_PLATFORM=offscreen)
grapnel_window_suites(window work drawing first_screen five_jobs witness guidance lessons samples)
# The longest starts first.
set_tests_properties(work PROPERTIES COST 1000)

# The jobs need only Qt Core, so they can be built again, under ThreadSanitizer, in seconds.
grapnel_test_program(job_tests FILES app/jobs/*.cpp ../app/window/job*.cpp ../app/window/turn_queue.cpp
                     LINKS Qt6::Core GTest::gtest_main -fsanitize=thread)
target_compile_options(job_tests PRIVATE -g1 -fsanitize=thread)
set_target_properties(job_tests PROPERTIES AUTOMOC ON)
add_test(NAME jobs COMMAND job_tests)
set_tests_properties(jobs PROPERTIES TIMEOUT 120)

add_executable(norm_benchmark benchmarks/norm_benchmark.cpp)
target_link_libraries(norm_benchmark PRIVATE grapnel_kernels)
grapnel_test_program(model_benchmark FILES benchmarks/model_benchmark.cpp LINKS mimalloc grapnel_passes)
grapnel_test_program(growth_benchmark FILES benchmarks/growth_benchmark.cpp LINKS grapnel_test_support)
target_compile_definitions(growth_benchmark PRIVATE GRAPNEL_PROGRAM="$<TARGET_FILE:grapnel>")
grapnel_test_program(window_benchmark FILES benchmarks/window_benchmark.cpp LINKS mimalloc grapnel_app Qt6::Test)

# This folder needs neither Qt nor oneDNN, and can be copied to a machine with a GPU.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/gpu)
set(CMAKE_BUILD_RPATH $ORIGIN)
add_link_options(LINKER:--as-needed)
grapnel_test_program(gpu_tests FILES gpu/*.cpp LINKS grapnel_backend_suite)
add_custom_command(TARGET gpu_tests POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_SONAME_FILE:fmt::fmt> $<TARGET_SONAME_FILE:hwy::hwy> ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_test(NAME gpu COMMAND gpu_tests)
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME gpu_folder_stands_alone COMMAND ${CMAKE_READELF} --dynamic $<TARGET_FILE:gpu_tests>)
set_tests_properties(gpu_folder_stands_alone PROPERTIES FAIL_REGULAR_EXPRESSION "libdnnl|libQt")

add_custom_target(gpu_programs DEPENDS gpu_tests)

find_library(CUDNN_LIBRARY libcudnn.so.9 HINTS ${CUDAToolkit_LIBRARY_DIR})
if(GRAPNEL_CUDA AND CUDNN_LIBRARY)
  add_executable(cudnn_benchmark benchmarks/cudnn_benchmark.cu)
  # What it times comes from the libraries.
  set_target_properties(cudnn_benchmark PROPERTIES CUDA_ARCHITECTURES 75-virtual)
  target_link_libraries(cudnn_benchmark PRIVATE grapnel_kernels ${CUDNN_LIBRARY})
  add_dependencies(gpu_programs cudnn_benchmark)
endif()
