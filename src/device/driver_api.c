#include "device/driver_api.h"

#include <dlfcn.h>
#include <string.h>

#define SPELL(name) #name
#define LISTING_ROW(name)                                                                          \
    {SPELL(name), #name, offsetof(struct driver_api, name), DRIVER_FOR_LISTING},
#define TUNING_ROW(name) {SPELL(name), #name, offsetof(struct driver_api, name), DRIVER_FOR_TUNING},

bool api_open(struct driver_api *api, enum driver_purpose purpose, struct error *error) {
    static const struct {
        const char *current, *first;
        size_t offset;
        enum driver_purpose purpose;
    } functions[] = {DRIVER_LISTING_FUNCTIONS(LISTING_ROW) DRIVER_TUNING_FUNCTIONS(TUNING_ROW)};
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    if (!library) return error_set(error, "cannot open NVIDIA's driver: %s", dlerror());
    for (size_t i = 0; i < COUNT_OF(functions) && functions[i].purpose <= purpose; i++) {
        void *function = dlsym(library, functions[i].current);
        // Only cuEventElapsedTime has gained a version since CUDA 12.0, with the same parameters.
        if (!function) function = dlsym(library, functions[i].first);
        if (!function) {
            error_set(error, "NVIDIA's driver lacks %s", functions[i].first);
            return error_help(error, "install a driver for CUDA 12.0 or later, or use --estimate");
        }
        memcpy((char *)api + functions[i].offset, (const void *)&function, sizeof function);
    }
    return true;
}

const char *api_error_text(const struct driver_api *api, CUresult result) {
    const char *text = NULL;
    api->cuGetErrorString(result, &text);
    return text ? text : "unknown error";
}

uint64_t api_context(const struct driver_api *api) {
    unsigned long long id;
    return api->cuCtxGetId(NULL, &id) == CUDA_SUCCESS ? id + 1 : 0;
}
