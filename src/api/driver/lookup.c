// Starting, errors and the lookup of functions.
#include "api/driver/driver.h"
#include "runtime/device.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static const struct {
    int code;
    const char *name;
} errors[] = {
    {0, "CUDA_SUCCESS"},
#include "driver_errors.inc"
};

static const struct {
    const char *name;
    int since;
} versions[] = {
#include "driver_versions.inc"
};

CUresult driver_result(cuda_status status) {
    switch (status) {
    case cudaErrorInvalidPitchValue:
    case cudaErrorInvalidSymbol:
    case cudaErrorInvalidChannelDescriptor:
    case cudaErrorInvalidMemcpyDirection:
    case cudaErrorInvalidFilterSetting:
    case cudaErrorInvalidNormSetting: return CUDA_ERROR_INVALID_VALUE;
    case cudaErrorInvalidDeviceFunction: return CUDA_ERROR_INVALID_HANDLE;
    default: return (CUresult)status;
    }
}

static const char *name_of(CUresult result) {
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].code == (int)result) return errors[i].name;
    return NULL;
}

const char *driver_status_name(cuda_status status) {
    return name_of(driver_result(status));
}

cuda_status driver_enter(struct call *call, const char *name, enum entry_needs needs,
                         bool needs_current) {
    static const struct dialect dialect = {driver_status_name, cudaErrorInvalidValue,
                                           .streams_choose_device = true};
    *call = api_call(name, &dialect);
    call->lacks_context = !api_thread.context;
    // Libraries ask before anyone has called cuInit, and expect this answer.
    if (needs && !api_initialized) return cudaErrorInitializationError;
    if (needs_current) TRY(check_has_context(call));
    REQUIRE_ELSE(cudaErrorContextIsDestroyed, !needs_current || call->context->active,
                 "the current context has been destroyed");
    return api_admit(call, needs);
}

static cuda_status initialize(struct call *call, unsigned flags) {
    REQUIRE(flags == 0, "the flags must be 0, not %u", flags);
    api_initialized = true;
    return runtime_was_forked() ? cudaErrorInitializationError : cudaSuccess;
}

static cuda_status describe_error(struct call *call, CUresult code, const char **result,
                                  bool by_name) {
    __typeof__(cudaGetErrorString) *text_of =
        (__typeof__(text_of))api_find("cudaGetErrorString", 13);
    REQUIRE_POINTER(result);
    *result = by_name || !name_of(code) ? name_of(code) : text_of((cudaError_t)code);
    return *result ? cudaSuccess : cudaErrorInvalidValue;
}

// The shim exports every version of every function, and refuses at the call those that Heddle
// lacks.
static void *exported(const char *name, unsigned revision, const char *suffix) {
    char symbol[128];
    if (revision > 1)
        snprintf(symbol, sizeof symbol, "%s_v%u%s", name, revision, suffix);
    else
        snprintf(symbol, sizeof symbol, "%s%s", name, suffix);
    void *function = dlsym(RTLD_DEFAULT, symbol);
    if (!function) dlerror();
    return function;
}

cuda_status driver_find_function(struct call *call, const char *name, void **result, int version,
                                 uint64_t flags, int *outcome) {
    enum { MOST_REVISIONS = 5 };
    REQUIRE(name && result, "the name or the place for the result is null");
    if (version > CUDA_VERSION_SERVED) return cudaErrorInvalidValue; // clients try, and do without
    unsigned known = 0, newer = 0, revision = MOST_REVISIONS;
    for (size_t i = 0; i < COUNT_OF(versions); i++) {
        if (strcmp(versions[i].name, name) != 0) continue;
        known++;
        newer += versions[i].since > version;
    }
    *result = NULL;
    if (newer < known) {
        while (revision > newer + 1 && !exported(name, revision, "")) revision--;
        revision -= newer;
        bool per_thread =
            flags ? flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : call->per_thread;
        static const char *const suffixes[] = {"_ptsz", "_ptds", ""};
        for (size_t i = per_thread ? 0 : 2; i < COUNT_OF(suffixes) && !*result; i++)
            *result = exported(name, revision, suffixes[i]);
    }
    if (outcome)
        *outcome = *result ? CU_GET_PROC_ADDRESS_SUCCESS
                   : known ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                           : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return cudaSuccess;
}

static cuda_status find_or_fail(struct call *call, const char *name, void **result, int version,
                                uint64_t flags) {
    TRY(driver_find_function(call, name, result, version, flags, NULL));
    return *result ? cudaSuccess : cudaErrorSymbolNotFound;
}

ENTRY_NEEDING(NEEDS_NOTHING, cuInit, (unsigned flags), initialize(call, flags));
ENTRY_NEEDING(NEEDS_NOTHING, cuDriverGetVersion, (int *result),
              answer(call, result, CUDA_VERSION_SERVED));
ENTRY_NEEDING(NEEDS_NOTHING, cuGetErrorName, (CUresult code, const char **result),
              describe_error(call, code, result, true));
ENTRY_NEEDING(NEEDS_NOTHING, cuGetErrorString, (CUresult code, const char **result),
              describe_error(call, code, result, false));
ENTRY_NEEDING(NEEDS_NOTHING, cuGetProcAddress,
              (const char *name, void **result, int version, cuuint64_t flags,
               CUdriverProcAddressQueryResult *outcome),
              driver_find_function(call, name, result, version, flags, (int *)outcome));
DRIVER_FUNCTION(find_as_cuda_11, "cuGetProcAddress", NEEDS_NOTHING, false,
                (const char *name, void **result, int version, cuuint64_t flags),
                find_or_fail(call, name, result, version, flags))
ENTRY_ROW(older_lookup, "cuGetProcAddress", find_as_cuda_11, 0);

// There is no log to follow. Clients do without.
ENTRY_NEEDING(NEEDS_NOTHING, cuLogsRegisterCallback,
              (CUlogsCallback function, void *argument, CUlogsCallbackHandle *result),
              ((void)function, (void)argument, (void)result, cudaErrorNotSupported));
