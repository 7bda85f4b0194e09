#include "runtime/launch/device_runtime.h"

#include "runtime/context.h"
#include "runtime/module/loading.h"
#include "runtime/module/modules.h"
#include "runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

#define PREFIX DEVICE_RUNTIME_PREFIX

enum { BUFFER_REGISTER = 3, ERROR_SLOTS = 1 << 16, LEAST_BUFFER_BYTES = 64 << 20, TAIL_LAUNCH = 3 };

// The PTX below knows these layouts.
struct child {
    uint64_t function, stream;
    dim3 grid, block;
    uint32_t shared_bytes, is_launched;
    _Alignas(64) uint8_t arguments[];
};

struct children {
    uint32_t count, capacity, stride;
    _Alignas(64) uint32_t errors[ERROR_SLOTS]; // each thread's last, by its number in the grid
};

// clang-format off
#define FUNCTION(bits, name, parameters, body) \
    ".visible .func (.param .b" #bits " result) " PREFIX name "(" parameters ") {\n" \
    ".reg .b32 r<9>; .reg .b64 d<4>; .reg .pred p; mov.b32 r0, 0; mov.b64 d0, 0;\n" body "\n}\n"
#define STATUS(name, parameters, body) FUNCTION(32, name, parameters, body "st.param.b32 [result], r0; ret;")
#define A64 ".param .b64 a"
#define B64 A64 ", .param .b64 b"
#define B32 A64 ", .param .b32 b"
#define BUFFER "mov.b32 r1, %envreg3; mov.b32 r2, %envreg4; mov.b64 d1, {r1, r2};"
#define AXIS(name) "mov.u32 r2, %n" name "; mov.u32 r3, %" name "; mad.lo.u32 r1, r1, r2, r3;"
#define ERROR_SLOT BUFFER "mov.u32 r1, %ctaid.z;" AXIS("ctaid.y") AXIS("ctaid.x") AXIS("tid.z") AXIS("tid.y") \
    AXIS("tid.x") "and.b32 r1, r1, 0xffff; mad.wide.u32 d2, r1, 4, d1;"
#define FAIL_IF_P(code) "@p mov.b32 r0, " code "; @p st.relaxed.gpu.b32 [d2+64], r0;"
#define STORE_SHAPE(name, at) \
    "ld.param.b32 r4, [" name "]; ld.param.b32 r5, [" name "+4]; ld.param.b32 r6, [" name "+8];" \
    "st.b32 [d3+" at "], r4; st.b32 [d3+" at "+4], r5; st.b32 [d3+" at "+8], r6;"
#define COUNT_SHAPE(at) "ld.b32 r4, [d3+" at "]; ld.b32 r5, [d3+" at "+4]; ld.b32 r6, [d3+" at "+8];" \
    "mul.lo.u32 r7, r4, r5; mul.lo.u32 r7, r7, r6;"
#define LAUNCH ERROR_SLOT "ld.param.b64 d3, [a]; sub.u64 d3, d3, 64; ld.param.b64 d0, [b]; st.b64 [d3+8], d0;" \
    "st.b32 [d3+44], 1;" COUNT_SHAPE("28") "sub.u32 r7, r7, 1; setp.ge.u32 p, r7, 1024;" FAIL_IF_P("9") \
    COUNT_SHAPE("16") "setp.eq.u32 p, r7, 0;" FAIL_IF_P("9")
#define NEW_HANDLE "ld.param.b64 d0, [a]; st.b64 [d0], 16;"
#define TEXT "ld.param.b32 r0, [a]; setp.eq.u32 p, r0, 0; cvta.global.u64 d1, no_error; cvta.global.u64 d2, failure;" \
    "selp.b64 d0, d1, d2, p; st.param.b64 [result], d0; ret;"

// Children run in the order of their launching, so streams and events need do nothing.
static const char *const pieces[] = {
    ".version 8.0\n.target sm_50\n.address_size 64\n"
    ".extern .func (.param .b64 result) malloc(" A64 ");\n.extern .func free(" A64 ");\n"
    ".global .b8 no_error[] = {110, 111, 32, 101, 114, 114, 111, 114, 0};\n"
    ".global .b8 failure[] = {99, 97, 108, 108, 32, 102, 97, 105, 108, 101, 100, 0};\n",
    FUNCTION(64, "GetParameterBufferV2",
             A64 ", .param .align 4 .b8 grid[12], .param .align 4 .b8 block[12], .param .b32 bytes",
             ERROR_SLOT "atom.add.u32 r1, [d1], 1; ld.b32 r2, [d1+4]; setp.ge.u32 p, r1, r2;" FAIL_IF_P("69")
             "@p bra done; ld.b32 r2, [d1+8]; mad.wide.u32 d3, r1, r2, d1; add.u64 d3, d3, 64 + 4 * 65536;"
             "ld.param.b64 d0, [a]; st.b64 [d3], d0;" STORE_SHAPE("grid", "16") STORE_SHAPE("block", "28")
             "ld.param.b32 r4, [bytes]; st.b32 [d3+40], r4; st.b32 [d3+44], 0; add.u64 d0, d3, 64;"
             "done: st.param.b64 [result], d0; ret;"),
    STATUS("LaunchDeviceV2", B64, LAUNCH),
    STATUS("LaunchDeviceV2_ptsz", B64, LAUNCH),
    STATUS("PeekAtLastError", "", ERROR_SLOT "ld.relaxed.gpu.b32 r0, [d2+64];"),
    STATUS("GetLastError", "", ERROR_SLOT "atom.exch.b32 r0, [d2+64], 0;"),
    FUNCTION(64, "GetErrorString", ".param .b32 a", TEXT),
    FUNCTION(64, "GetErrorName", ".param .b32 a", TEXT),
    STATUS("StreamCreateWithFlags", B32, NEW_HANDLE),
    STATUS("EventCreateWithFlags", B32, NEW_HANDLE),
    STATUS("StreamDestroy", A64, ""),
    STATUS("EventDestroy", A64, ""),
    STATUS("EventRecord", B64, ""),
    STATUS("EventRecord_ptsz", B64, ""),
    STATUS("StreamWaitEvent", B64 ", .param .b32 c", ""),
    STATUS("StreamWaitEvent_ptsz", B64 ", .param .b32 c", ""),
    STATUS("Malloc", B64, "{ .param .b64 size; .param .b64 block; ld.param.b64 d0, [b]; st.param.b64 [size], d0;"
           "call (block), malloc, (size); ld.param.b64 d1, [block]; } ld.param.b64 d0, [a]; st.b64 [d0], d1;"
           "setp.eq.u64 p, d1, 0; selp.b32 r0, 2, 0, p;"),
    STATUS("Free", A64, "{ .param .b64 block; ld.param.b64 d0, [a]; st.param.b64 [block], d0; call free, (block); }"),
};
// clang-format on

bool ptx_text_only_declares(const struct ptx_text *text, const char *function, bool *defines) {
    const char *name = memmem(text->bytes, text->length, function, strlen(function));
    const char *line = name ? memrchr(text->bytes, '\n', (size_t)(name - text->bytes)) : NULL;
    *defines = line && !memmem(line, (size_t)(name - line), ".extern", strlen(".extern"));
    return line && !*defines;
}

void device_runtime_link(struct arena *arena, struct code *code) {
    bool is_called = false, defines;
    FOR_EACH_ITEM (text, &code->texts) is_called |= ptx_text_only_declares(text, PREFIX, &defines);
    if (!is_called) return;
    size_t kept = 0;
    FOR_EACH_ITEM (text, &code->texts)
        if (ptx_text_only_declares(text, PREFIX, &defines) || !defines)
            code->texts.items[kept++] = *text;
    code->texts.count = kept;
    struct text own = {0};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) text_add(&own, pieces[i]);
    LIST_PUSH(arena, &code->texts,
              (struct ptx_text){arena_string(arena, own.bytes, own.length), own.length});
    text_release(&own);
}

static const char *status_name(cuda_status status) {
    return status == cudaErrorInvalidConfiguration ? "cudaErrorInvalidConfiguration" : "an error";
}

// Null if the launch is refused, which has then been reported.
static struct launch_operation *prepare_child(const struct launch_operation *parent,
                                              struct child *child) {
    static const struct dialect dialect = {status_name, cudaErrorInvalidConfiguration, false};
    struct context *context = parent->operation.context;
    struct call call = {context->runtime, context, &dialect, .name = "a kernel's launch"};
    const struct module *module = parent->kernel->module;
    uint64_t index = (child->function - ptx_function_address(0)) /
                     (ptx_function_address(1) - ptx_function_address(0));
    const struct ptx_function *function =
        index < module->program->functions.count ? module->program->functions.items[index] : NULL;
    FOR_EACH_ITEM (kernel, &module->kernels) {
        if (!function || strcmp((*kernel)->host.name, function->name) != 0) continue;
        size_t bytes = function->argument_bytes;
        void *extra[] = {(void *)1, child->arguments, (void *)2, &bytes, NULL};
        struct launch_request request = {(*kernel)->stub ? (*kernel)->stub : *kernel, child->grid,
                                         child->block, child->shared_bytes, .extra = extra};
        struct stream_operation *operation;
        if (launch_operation_prepare(&call, &request, &operation)) return NULL;
        operation->call = parent->operation.call;
        operation->kind->pace(operation);
        return (struct launch_operation *)operation;
    }
    fail_unsupported(&call, "launching a kernel that the host's code has not registered",
                     "launch it by its name");
    return NULL;
}

static struct allocation *allocate_buffer(const struct launch_operation *parent,
                                          struct children **children) {
    struct context *context = parent->operation.context;
    uint64_t stride = 0;
    FOR_EACH_ITEM (function, &parent->kernel->module->program->functions)
        stride = max_u64(stride, (*function)->argument_bytes);
    stride = sizeof(struct child) + round_up(stride, sizeof(struct child));
    uint64_t capacity = max_u64(context->preferences.pending_launches, LEAST_BUFFER_BYTES / stride);
    struct allocation *buffer =
        memory_allocate(context->runtime->memory,
                        &(struct allocation){.size = sizeof **children + capacity * stride,
                                             .kind = MEMORY_INTERNAL});
    if (!buffer) return NULL;
    *children = memory_translate(context->runtime->memory, buffer->address, buffer->size);
    memset(*children, 0, sizeof **children);
    (*children)->capacity = (uint32_t)capacity;
    (*children)->stride = (uint32_t)stride;
    return buffer;
}

void device_runtime_run(struct launch_operation *parent, const struct work_order *order,
                        void (*run)(struct launch_operation *operation,
                                    const struct work_order *order)) {
    struct context *context = parent->operation.context;
    struct children *children;
    struct allocation *buffer = allocate_buffer(parent, &children);
    if (!buffer) {
        context->fault = cudaErrorMemoryAllocation;
        return;
    }
    LIST_OF(struct launch_operation *) pending = {0}; // the next is last
    for (LIST_PUSH(NULL, &pending, parent); pending.count;) {
        struct launch_operation *operation = pending.items[--pending.count];
        memcpy(&operation->launch.environment[BUFFER_REGISTER], &buffer->address,
               sizeof buffer->address);
        children->count = 0;
        if (!context->fault) run(operation, order);
        size_t count = context->fault ? 0 : min_u64(children->count, children->capacity);
        for (int is_tail = 1; is_tail >= 0; is_tail--) {
            for (size_t i = count; i--;) {
                struct child *child = (void *)((char *)(children + 1) + i * children->stride);
                bool is_next = child->is_launched && (child->stream == TAIL_LAUNCH) == is_tail;
                struct launch_operation *prepared =
                    is_next ? prepare_child(operation, child) : NULL;
                if (prepared) LIST_PUSH(NULL, &pending, prepared);
            }
        }
        if (count) memset(children->errors, 0, sizeof children->errors);
        if (operation != parent) free(operation);
    }
    free((void *)pending.items);
    memory_free(context->runtime->memory, buffer);
}
