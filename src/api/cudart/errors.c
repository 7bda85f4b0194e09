// Errors.
#include "api/cudart/cudart.h"

static const struct error_text {
    int code;
    const char *name, *text;
} error_texts[] = {
#define ERROR(code, name, text) {code, name, text},
#include "api/cudart/errors.def"
};

static struct error_text error_text_of(cudaError_t code) {
    for (size_t i = 0; i < COUNT_OF(error_texts); i++)
        if (error_texts[i].code == (int)code) return error_texts[i];
    return (struct error_text){code, "unrecognized error code", "unrecognized error code"};
}

const char *cudart_status_name(cuda_status status) {
    return error_text_of(status).name;
}

static const char *status_text(cudaError_t code) {
    return error_text_of(code).text;
}

static cudaError_t hand_out_error(const char *name) {
    struct call call = api_call(name, NULL);
    const struct host_observer *observer = &call.runtime->observer;
    cudaError_t code = api_thread.last_error;
    if (code && observer->error_read && call.runtime->memory) {
        struct host_call site;
        describe_call(&call, &site);
        observer->error_read(observer->context, &site, code);
    }
    return code;
}

static cudaError_t peek_at_last_error(void) {
    return hand_out_error("cudaPeekAtLastError");
}

static cudaError_t take_last_error(void) {
    cudaError_t code = hand_out_error("cudaGetLastError");
    api_thread.last_error = cudaSuccess;
    return code;
}

EXPORT(cudaGetErrorName, cudart_status_name);
EXPORT(cudaGetErrorString, status_text);
EXPORT(cudaGetLastError, take_last_error);
EXPORT(cudaPeekAtLastError, peek_at_last_error);
