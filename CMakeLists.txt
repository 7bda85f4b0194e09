cmake_minimum_required(VERSION 3.22)
project(heddle VERSION 0.1.0 LANGUAGES C CXX ASM
        DESCRIPTION "Run, check, profile, plan and tune CUDA programs")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Assertions guard Heddle's own invariants, so every build keeps them.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g")
set(CMAKE_C_FLAGS_RELEASE "-O2")

# Off for users, whose newer compiler may have new warnings. .ci/run turns it on.
option(HEDDLE_WERROR "Treat warnings as errors" OFF)
option(HEDDLE_BUNDLE "Install the libraries that Heddle needs beside it" OFF)
set(HEDDLE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
                    -Wundef -Wvla -Wwrite-strings -ffp-contract=off
                    $<$<BOOL:${HEDDLE_WERROR}>:-Werror>)
if(HEDDLE_SANITIZE)
    add_compile_options(-fsanitize=${HEDDLE_SANITIZE} -fno-sanitize-recover=all)
    add_link_options(-fsanitize=${HEDDLE_SANITIZE})
endif()

# The build tree has the shape of an installation, so the command finds its parts in either.
set(HEDDLE_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(HEDDLE_PRIVATE_DIR ${PROJECT_BINARY_DIR}/lib/heddle)

find_package(Threads REQUIRED)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)
include(cmake/Toolkit.cmake)
heddle_add_layers()
if(HEDDLE_BUNDLE)
    include(cmake/Bundle.cmake)
endif()
include(cmake/Install.cmake)

include(CTest)
if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
add_subdirectory(bench EXCLUDE_FROM_ALL)
