# The program that tests/programs/conformance/ runs. It is an ordinary CUDA program.
find_library(HEDDLE_SHARED_CUDART NAMES libcudart.so.13 REQUIRED
             HINTS ${HEDDLE_CUDA_ROOT}/lib64 ${HEDDLE_CUDA_ROOT}/lib)
add_executable(conformance main.c forms.c values.c tolerance.c)
target_link_libraries(conformance heddle_support cuda_headers ${HEDDLE_SHARED_CUDART})
