#include "report/devices.h"

#include "report/document.h"

#include <stdlib.h>

static void print_product_heading(struct terminal *terminal, const char *title) {
    terminal_styled(terminal, STYLE_BOLD, "%-13s%-28s %10s %5s %9s %7s %10s\n", title, "",
                    "capability", "SMs", "clock", "memory", "bandwidth");
}

static void print_product(struct terminal *terminal, const struct heddle_device *device) {
    terminal_styled(terminal, STYLE_CYAN, "  %-11s", device->name);
    terminal_print(terminal, "%-28s %8u.%u %5u %5u MHz %4.0f GB %5.0f GB/s\n", device->title,
                   device->limits.major, device->limits.minor, device->sm_count,
                   device->clock_khz / 1000, (double)device->memory_bytes / (1 << 30),
                   (double)device->bandwidth / 1e9);
}

static void print_capability(struct terminal *terminal, const struct heddle_device *device) {
    const struct heddle_limits *limits = &device->limits;
    terminal_styled(terminal, STYLE_CYAN, "  %-8s", device->name);
    terminal_print(terminal, "%-10s %7u %7u %10u %4u KB %11u KB   %s\n", limits->architecture,
                   limits->threads_per_sm, limits->blocks_per_sm, limits->registers_per_sm,
                   limits->shared_per_sm / 1024, limits->shared_per_block_opt_in / 1024,
                   device->model);
}

void devices_print_all(struct terminal *terminal, const struct heddle_device *present,
                       size_t count) {
    struct heddle_device device;
    if (count) print_product_heading(terminal, "Present");
    for (size_t i = 0; i < count; i++) print_product(terminal, &present[i]);
    if (count) terminal_print(terminal, "  --device local takes the first from the driver.\n\n");

    print_product_heading(terminal, "Products");
    for (size_t i = 0; heddle_device_at(i, &device); i++)
        if (!device.model) print_product(terminal, &device);

    terminal_styled(terminal, STYLE_BOLD, "\n%-20s %7s %7s %10s %7s %14s   %s\n",
                    "Capabilities, per SM", "threads", "blocks", "registers", "shared",
                    "... per block", "SMs as on");
    for (size_t i = 0; heddle_device_at(i, &device); i++)
        if (device.model) print_capability(terminal, &device);
    terminal_print(terminal,
                   "\n`heddle devices --device NAME` shows every limit, and its source.\n");
}

static json_t *shape_of(struct heddle_shape shape) {
    return document_shape((uint32_t[]){shape.x, shape.y, shape.z});
}

static json_t *describe(const struct heddle_device *device) {
    const struct heddle_limits *limits = &device->limits;
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        {"sm_count", device->sm_count},
        {"clock_khz", device->clock_khz},
        {"memory_clock_khz", device->memory_clock_khz},
        {"memory_bus_bits", device->memory_bus_bits},
        {"bandwidth_bytes_per_second", device->bandwidth},
        {"memory_bytes", device->memory_bytes},
        {"l2_bytes", device->l2_bytes},
        {"threads_per_block", limits->threads_per_block},
        {"threads_per_sm", limits->threads_per_sm},
        {"blocks_per_sm", limits->blocks_per_sm},
        {"registers_per_thread", limits->registers_per_thread},
        {"registers_per_block", limits->registers_per_block},
        {"registers_per_sm", limits->registers_per_sm},
        {"shared_per_block", limits->shared_per_block},
        {"shared_per_block_opt_in", limits->shared_per_block_opt_in},
        {"shared_reserved_per_block", limits->shared_reserved},
        {"shared_per_sm", limits->shared_per_sm},
        {"constant_bytes", limits->constant_bytes},
    };
    json_t *result = document_object((struct document_field[]){
        {"name", document_string(device->name)},
        {"title", document_string(device->title)},
        {"capability", json_sprintf("%u.%u", limits->major, limits->minor)},
        {"architecture", document_string(limits->architecture)},
        {0},
    });
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        json_object_set_new(result, figures[i].name, document_count(figures[i].value));
    json_object_update_new(result, document_object((struct document_field[]){
                                       {"max_block", shape_of(limits->block)},
                                       {"max_grid", shape_of(limits->grid)},
                                       {"figures_as_on", document_string(device->model)},
                                       {"figures_source", document_string(device->source)},
                                       {"limits_source", document_string(limits->source)},
                                       {0},
                                   }));
    return result;
}

void devices_print_one(struct terminal *terminal, const struct heddle_device *device) {
    json_t *description = describe(device), *value;
    const char *key;
    json_object_foreach(description, key, value) {
        if (json_is_null(value)) continue;
        char *dumped = json_dumps(value, JSON_ENCODE_ANY);
        terminal_print(terminal, "%-28s%s\n", key,
                       json_is_string(value) ? json_string_value(value) : dumped);
        free(dumped);
    }
    json_decref(description);
}

json_t *devices_document(const char *chosen, const struct heddle_device *only,
                         const struct heddle_device *present, size_t count) {
    json_t *document = document_create("devices", chosen);
    json_t *known = json_array(), *here = json_array();
    struct heddle_device device;
    if (only) json_array_append_new(known, describe(only));
    for (size_t i = 0; !only && heddle_device_at(i, &device); i++)
        json_array_append_new(known, describe(&device));
    for (size_t i = 0; i < count; i++) json_array_append_new(here, describe(&present[i]));
    json_object_set_new(document, "devices", known);
    json_object_set_new(document, "present", here);
    return document;
}
