#include "device/driver.h"

#include "device/driver_api.h"

struct driver {
    struct driver_api api;
    CUdevice device;
};

// An older driver may not know the attribute, or may answer zero.
static uint32_t ask(const struct driver *driver, CUdevice_attribute attribute, uint64_t otherwise) {
    int value = 0;
    bool known =
        driver->api.cuDeviceGetAttribute(&value, attribute, driver->device) == CUDA_SUCCESS &&
        value > 0;
    return known ? (uint32_t)value : (uint32_t)otherwise;
}

#define READ(field, attribute) ((field) = ask(driver, CU_DEVICE_ATTRIBUTE_##attribute, field))

static void read_limits(const struct driver *driver, struct heddle_limits *limits) {
    READ(limits->threads_per_block, MAX_THREADS_PER_BLOCK);
    READ(limits->block.x, MAX_BLOCK_DIM_X);
    READ(limits->block.y, MAX_BLOCK_DIM_Y);
    READ(limits->block.z, MAX_BLOCK_DIM_Z);
    READ(limits->grid.x, MAX_GRID_DIM_X);
    READ(limits->grid.y, MAX_GRID_DIM_Y);
    READ(limits->grid.z, MAX_GRID_DIM_Z);
    READ(limits->threads_per_sm, MAX_THREADS_PER_MULTIPROCESSOR);
    READ(limits->blocks_per_sm, MAX_BLOCKS_PER_MULTIPROCESSOR);
    READ(limits->registers_per_block, MAX_REGISTERS_PER_BLOCK);
    READ(limits->registers_per_sm, MAX_REGISTERS_PER_MULTIPROCESSOR);
    READ(limits->shared_per_block, MAX_SHARED_MEMORY_PER_BLOCK);
    READ(limits->shared_per_block_opt_in, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    READ(limits->shared_per_sm, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
    READ(limits->shared_reserved, RESERVED_SHARED_MEMORY_PER_BLOCK);
    READ(limits->constant_bytes, TOTAL_CONSTANT_MEMORY);
}

static void read_figures(const struct driver *driver, struct heddle_device *device) {
    READ(device->sm_count, MULTIPROCESSOR_COUNT);
    READ(device->clock_khz, CLOCK_RATE);
    READ(device->memory_clock_khz, MEMORY_CLOCK_RATE);
    READ(device->memory_bus_bits, GLOBAL_MEMORY_BUS_WIDTH);
    READ(device->l2_bytes, L2_CACHE_SIZE);
    device->integrated = ask(driver, CU_DEVICE_ATTRIBUTE_INTEGRATED, 0);
    device->bandwidth = UINT64_C(2000) * device->memory_clock_khz * device->memory_bus_bits / 8;
    size_t bytes = 0;
    if (driver->api.cuDeviceTotalMem(&bytes, driver->device) == CUDA_SUCCESS)
        device->memory_bytes = bytes;
}

static bool describe(const struct driver *driver, struct heddle_device *device) {
    uint32_t major = ask(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0);
    uint32_t minor = ask(driver, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0);
    for (uint32_t known = major * 10 + minor;
         !heddle_device_of_capability(known / 10, known % 10, device); known--)
        if (known == 0) return false;
    device->limits.major = major;
    device->limits.minor = minor;
    read_limits(driver, &device->limits);
    read_figures(driver, device);
    driver->api.cuDeviceGetName(device->title, sizeof device->title - 1, driver->device);

    struct heddle_device listed;
    device->name = heddle_device_find(device->title, &listed) ? listed.name : DRIVER_DEVICE_NAME;
    device->model = NULL;
    device->source = device->limits.source = "the driver";
    return true;
}

size_t driver_devices(struct heddle_device *devices, size_t capacity) {
    struct driver driver;
    int present = 0;
    struct error ignored;
    if (!api_open(&driver.api, DRIVER_FOR_LISTING, &ignored) ||
        driver.api.cuInit(0) != CUDA_SUCCESS ||
        driver.api.cuDeviceGetCount(&present) != CUDA_SUCCESS)
        return 0;
    size_t count = 0;
    for (int i = 0; i < present && count < capacity; i++)
        count += driver.api.cuDeviceGet(&driver.device, i) == CUDA_SUCCESS &&
                 describe(&driver, &devices[count]);
    return count;
}
