# Finds nvcc and the CUDA headers beside it. Sets HEDDLE_NVCC, HEDDLE_CUDA_ROOT and cuda_headers.
find_program(HEDDLE_NVCC nvcc PATHS /usr/local/cuda/bin REQUIRED)
get_filename_component(HEDDLE_CUDA_ROOT ${HEDDLE_NVCC}/../.. ABSOLUTE)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${HEDDLE_CUDA_ROOT}/include)
