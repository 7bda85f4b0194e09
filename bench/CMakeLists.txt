# `bench` builds and runs the benchmark; `bench_programs` only builds it. See docs/benchmark.md.
set(out ${CMAKE_CURRENT_BINARY_DIR})
set(intel ${PROJECT_SOURCE_DIR}/build-peers/intel)
file(GLOB kernel_sources CONFIGURE_DEPENDS kernels/*.c)
file(GLOB kernel_texts CONFIGURE_DEPENDS kernels/*.cuh kernels/*.h kernels/*.def)
file(GLOB driver_sources CONFIGURE_DEPENDS driver/*.c)

# Plain C gets what a careful user would give it, short of -ffast-math.
add_library(bench_kernels STATIC ${kernel_sources})
target_include_directories(bench_kernels PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(bench_kernels PRIVATE -O3 -march=native -fopenmp -ffp-contract=fast
                       -fno-math-errno)
target_link_options(bench_kernels INTERFACE -fopenmp)
target_link_libraries(bench_kernels PUBLIC heddle_support)

add_library(bench_worker STATIC worker/main.c)
target_link_libraries(bench_worker PUBLIC bench_kernels)

add_executable(bench-plain worker/plain.c)
target_link_libraries(bench-plain bench_worker)

add_custom_command(OUTPUT bench-cuda VERBATIM
    COMMAND ${HEDDLE_NVCC} -arch=sm_90 -lineinfo -cudart shared -I${CMAKE_CURRENT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/worker/cuda.cu $<TARGET_FILE:bench_worker>
            $<TARGET_FILE:bench_kernels> $<TARGET_FILE:heddle_support> -Xcompiler -fopenmp
            -Xlinker -rpath=${HEDDLE_CUDA_ROOT}/lib64:${HEDDLE_CUDA_ROOT}/lib -o bench-cuda
    DEPENDS worker/cuda.cu worker/backend.h ${kernel_texts} bench_worker bench_kernels)

set(built_by_nvcc bench-cuda)
foreach(links 7 70 700)
    add_custom_command(OUTPUT chain-${links}.ptx VERBATIM
        COMMAND ${HEDDLE_NVCC} -arch=sm_90 -ptx -x cu -DLINKS=LINKS_${links}
                -include ${CMAKE_CURRENT_SOURCE_DIR}/kernels/dialect.h
                ${CMAKE_CURRENT_SOURCE_DIR}/kernels/chain.cuh -o chain-${links}.ptx
        DEPENDS kernels/chain.cuh kernels/dialect.h)
    list(APPEND built_by_nvcc chain-${links}.ptx)
endforeach()

add_executable(heddle-bench ${driver_sources})
target_link_libraries(heddle-bench bench_kernels)
target_compile_definitions(heddle-bench PRIVATE
    BENCH_FOLDER="${out}"
    BENCH_HEDDLE="${HEDDLE_BIN_DIR}/heddle"
    BENCH_COMPILER="${HEDDLE_PRIVATE_DIR}/heddle-compile"
    BENCH_INTEL_ICD="${intel}/etc/OpenCL/vendors/intel-ocl-cpu.icd")

add_executable(heddle-fit model/fit.c)
target_link_libraries(heddle-fit heddle_device jansson)

add_custom_target(bench_programs DEPENDS ${built_by_nvcc})
add_dependencies(bench_programs heddle-bench bench-plain heddle-fit)

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
    add_executable(bench-opencl worker/opencl.c)
    target_link_libraries(bench-opencl bench_worker OpenCL::OpenCL)
    target_compile_definitions(bench-opencl PRIVATE
                               BENCH_KERNELS="${CMAKE_CURRENT_SOURCE_DIR}/kernels")
    add_dependencies(bench_programs bench-opencl)
endif()

add_custom_target(bench USES_TERMINAL VERBATIM
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install-intel ${intel}
    COMMAND heddle-bench)
add_dependencies(bench bench_programs)
