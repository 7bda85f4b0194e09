# An ordinary CUDA project. One line lets its tests pass, and be checked, on a machine with no GPU.
cmake_minimum_required(VERSION 3.22)
project(scale LANGUAGES CXX CUDA)

find_package(heddle REQUIRED COMPONENTS check) # the added line

enable_testing()
add_executable(scale_test scale_test.cpp scale.cu)
add_test(NAME whole_blocks COMMAND scale_test 1024)
add_test(NAME partial_block COMMAND scale_test 1000)
