// The driver's linker. Its product is a bundle of its inputs, which are joined when that is loaded.
#include "code/code.h"
#include "ptx/bounds.h"
#include "runtime/handles.h"
#include "runtime/module/calls.h"
#include "support/file.h"

#include <stdlib.h>
#include <string.h>

cuda_status runtime_link_create(struct call *call, void **result) {
    REQUIRE_POINTER(result);
    *result = handle_create(NULL, HANDLE_LINK, allocate_zeroed(1, sizeof(struct text)));
    return cudaSuccess;
}

cuda_status runtime_link_add(struct call *call, void *handle, const void *code, size_t size,
                             const char *name) {
    struct text *bundle;
    TRY(handle_get(call, HANDLE_LINK, handle, &bundle));
    REQUIRE(code && size, "the input is empty");
    // Heddle has a device runtime of its own.
    if (!name || !strstr(path_name(name), "cudadevrt"))
        bundle_add(bundle, (struct bundle_part){BUNDLE_CODE, NULL, code, size});
    return cudaSuccess;
}

cuda_status runtime_link_add_file(struct call *call, void *handle, const char *path) {
    struct text contents = {0};
    struct error error;
    REQUIRE_POINTER(path);
    cuda_status code = file_read(path, PTX_MAX_TEXT_BYTES, &contents, &error)
                           ? runtime_link_add(call, handle, contents.bytes, contents.length, path)
                           : fail(call, cudaErrorFileNotFound, "%s", error.message);
    text_release(&contents);
    return code;
}

cuda_status runtime_link_complete(struct call *call, void *handle, void **code, size_t *size) {
    struct text *bundle;
    TRY(handle_get(call, HANDLE_LINK, handle, &bundle));
    REQUIRE(code && bundle->length, "there is no input, or no place for the result");
    *code = bundle->bytes;
    if (size) *size = bundle->length;
    return cudaSuccess;
}

cuda_status runtime_link_destroy(struct call *call, void *handle) {
    struct text *bundle;
    TRY(handle_get(call, HANDLE_LINK, handle, &bundle));
    handle_destroy(handle);
    text_release(bundle);
    free(bundle);
    return cudaSuccess;
}
