// Launches, threads and memory in the program's own words. Phrases are returned by value.
#pragma once

#include "check/checker.h"
#include "code/parameters.h"
#include "device/extent.h"
#include "support/units.h"

struct phrase {
    char text[256];
};

PRINTF_LIKE(1) struct phrase phrase_format(const char *format, ...);

// "256" or "(16, 16)": a position or an extent, in as many dimensions as `extent` has.
struct phrase phrase_position(const uint32_t extent[3], uint64_t index);
struct phrase phrase_shape(struct heddle_shape shape); // "256" or "dim3(16, 16)"
struct phrase phrase_extent(const uint32_t extent[3]); // "256" or "16x16"
// "add<<<4, 256>>>"
struct phrase phrase_launch(struct checker *checker, const struct launch_name *launch);
// "thread 3 of block 1"
struct phrase phrase_thread(const struct launch_name *launch, uint64_t block, uint32_t thread);
// "lanes 0 to 15, 31"
struct phrase phrase_lanes(uint32_t mask);
// "blockIdx.y and threadIdx.y", from bits as in abi_kernel.indices_read.
struct phrase phrase_indices(uint32_t indices, const char *conjunction);

// "tile" for "_ZZ4rankPiE4tile".
struct phrase phrase_variable(const char *name);
// A variable's name, "argument 2" if `argument` is not zero, or else "an allocation".
struct phrase phrase_buffer(const struct buffer *buffer, uint32_t argument);
// "element 3", "elements 3 to 9", or bytes where the offsets do not fall on elements.
struct phrase phrase_elements(struct span offsets, uint32_t element_size);

// Adds where the buffer was made and, if it has been, freed.
void finding_locate_buffer(struct finding *finding, const struct buffer *buffer);
// Ends a message with "NAME after it was freed", and adds the remedy and the places.
void finding_describe_freed(struct finding *finding, struct phrase name,
                            const struct buffer *buffer);
// Respells CUDA C++'s names in a remedy.
void finding_translate(struct finding *finding, enum kernel_language language);
