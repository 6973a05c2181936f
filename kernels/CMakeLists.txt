find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
# Version 2 or 3. Set dnnl_DIR to choose another than the system's.
find_package(dnnl REQUIRED)

grapnel_layer(grapnel_kernels EXCLUDE cuda/absent.cpp UNITS onednn)
# Highway includes each of these again for each instruction set.
set_source_files_properties(cpu/activations.cpp cpu/band_layers.cpp cpu/sample_sweeps.cpp cpu/sweeps.cpp
                            cpu/transpose.cpp cpu/vector_rows.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Joined with their neighbours, these would bring oneDNN into the programs for a GPU.
set_source_files_properties(contest.cpp products.cpp reference/layers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(grapnel_kernels PUBLIC fmt::fmt PRIVATE Eigen3::Eigen hwy::hwy OpenMP::OpenMP_CXX DNNL::dnnl)
if(dnnl_VERSION VERSION_GREATER_EQUAL 3)
  # conda-forge's build brings a newer libstdc++, which the linker does not see and the loader does.
  target_link_options(grapnel_kernels INTERFACE LINKER:--allow-shlib-undefined)
endif()
# The sweeps keep vectors in structs and arrays, which those of scalable size cannot be.
set(left_out "HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV")
# Only processors from before 2011 would choose this one.
string(APPEND left_out "|HWY_SSSE3")
if(GRAPNEL_SANITIZE)
  # Each takes a minute to instrument, and they differ only in width from AVX2 and the fallback.
  string(APPEND left_out "|HWY_SSE4|HWY_AVX3")
  # ASan reports these too.
  target_compile_options(grapnel_kernels PRIVATE -fno-sanitize=null,object-size)
endif()
target_compile_definitions(grapnel_kernels PUBLIC "HWY_DISABLED_TARGETS=(${left_out})")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # Each such processor has NEON, so there is nothing to choose at run time. To choose, Highway would
  # compile for "+crypto", which GCC does not apply to the implicit constructor of a struct of vectors.
  target_compile_definitions(grapnel_kernels PUBLIC TOOLCHAIN_MISS_SYS_AUXV_H)
endif()
target_compile_options(grapnel_kernels PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno -fno-trapping-math>)

if(GRAPNEL_CUDA)
  target_sources(grapnel_kernels PRIVATE cuda/cuda.cu)
else()
  target_sources(grapnel_kernels PRIVATE cuda/absent.cpp)
endif()
