// Writes a plan as CUDA: the index arithmetic, its guard or loop, and the launch.
#include "report/plan/words.h"
#include "support/text.h"

#include <inttypes.h>

struct writer {
    struct text code;
    const struct plan_report *report;
    const struct heddle_plan *plan;
    unsigned dimensions;
    const char *type, *cast;  // of an index, and what widens a product to it
    const char *const *sizes; // their names
    const char *const *indices;
};

static const char axes[] = "xyz";

static void write_sizes(struct writer *writer, const char *before) {
    for (unsigned axis = 0; axis < writer->dimensions; axis++)
        text_format(&writer->code, ", %s%s%s", before, *before ? " " : "", writer->sizes[axis]);
}

static void write_start(struct writer *writer, unsigned axis) {
    text_format(&writer->code, "%s %s = %sblockIdx.%c * blockDim.%c + threadIdx.%c;", writer->type,
                writer->indices[axis], writer->cast, axes[axis], axes[axis], axes[axis]);
}

static void write_work(struct writer *writer, int indent) {
    if (writer->dimensions > 1)
        text_format(&writer->code, "%*s%s i = %s * width + x;\n", indent, "", writer->type,
                    writer->dimensions == 2 ? "y" : "(z * height + y)");
    text_format(&writer->code, "%*sdata[i] += 1; // your work on element i\n", indent, "");
}

static void write_guarded(struct writer *writer) {
    for (unsigned axis = 0; axis < writer->dimensions; axis++) {
        text_add(&writer->code, "    ");
        write_start(writer, axis);
        text_add(&writer->code, "\n");
    }
    for (unsigned axis = 0; axis < writer->dimensions; axis++)
        text_format(&writer->code, "%s%s < %s", axis ? " && " : "    if (", writer->indices[axis],
                    writer->sizes[axis]);
    text_add(&writer->code, ") {\n");
    write_work(writer, 8);
    text_add(&writer->code, "    }\n");
}

static void write_loops(struct writer *writer) {
    int indent = 4;
    for (unsigned axis = writer->dimensions; axis-- > 0; indent += 4) {
        const char *index = writer->indices[axis];
        text_format(&writer->code, "%*sfor (", indent, "");
        write_start(writer, axis);
        text_format(&writer->code, " %s < %s;\n%*s%s += %sgridDim.%c * blockDim.%c) {\n", index,
                    writer->sizes[axis], indent + 5, "", index, writer->cast, axes[axis],
                    axes[axis]);
    }
    write_work(writer, indent);
    while ((indent -= 4) > 0) text_format(&writer->code, "%*s}\n", indent, "");
}

static void write_dim3(struct writer *writer, const char *name, struct heddle_shape shape) {
    const uint64_t sides[] = {shape.x, shape.y, shape.z};
    text_format(&writer->code, "    dim3 %s(", name);
    for (unsigned axis = 0; axis < writer->dimensions; axis++)
        text_format(&writer->code, "%s%" PRIu64, axis ? ", " : "", sides[axis]);
    text_add(&writer->code, ");\n");
}

static void write_grid(struct writer *writer) {
    const struct heddle_plan *plan = writer->plan;
    if (!heddle_shape_equal(plan->grid, heddle_grid_for(plan->size, plan->block))) {
        write_dim3(writer, "grid", plan->grid);
        return;
    }
    for (unsigned axis = 0; axis < writer->dimensions; axis++)
        text_format(&writer->code, "%s(%s + block.%c - 1) / block.%c",
                    axis ? ",\n              " : "    dim3 grid(", writer->sizes[axis], axes[axis],
                    axes[axis]);
    text_format(&writer->code, "); // %s\n", plan_shape_text(writer->report->arena, plan->grid));
}

static void write_launch(struct writer *writer) {
    struct heddle_shape size = writer->plan->size;
    const uint64_t sides[] = {size.x, size.y, size.z};
    uint64_t shared = writer->report->kernel.needs.dynamic_shared;
    text_format(&writer->code, "void launch(float *data) {\n    %s", writer->type);
    for (unsigned axis = 0; axis < writer->dimensions; axis++)
        text_format(&writer->code, "%s %s = %" PRIu64, axis ? "," : "", writer->sizes[axis],
                    sides[axis]);
    text_add(&writer->code, ";\n");
    write_dim3(writer, "block", writer->plan->block);
    write_grid(writer);
    if (plan_needs_opt_in(writer->report))
        text_format(&writer->code,
                    "    cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, "
                    "%" PRIu64 ");\n",
                    shared);
    text_add(&writer->code, "    kernel<<<grid, block");
    if (shared) text_format(&writer->code, ", %" PRIu64, shared);
    text_add(&writer->code, ">>>(data");
    write_sizes(writer, "");
    text_add(&writer->code, ");\n}\n");
}

const char *plan_code(const struct plan_report *report) {
    static const char *const flat_size[] = {"n"}, *const sizes[] = {"width", "height", "depth"};
    static const char *const flat_index[] = {"i"}, *const indices[] = {"x", "y", "z"};
    const struct heddle_plan *plan = report->plan.valid ? &report->plan : &report->nearest;
    if (!report->sized || !plan->valid || heddle_shape_count(plan->size) > INT64_MAX) return NULL;
    unsigned dimensions = plan_dimensions(plan);
    struct writer writer = {
        .report = report,
        .plan = plan,
        .dimensions = dimensions,
        .type = plan->wide_indices ? "size_t" : "int",
        .cast = plan->wide_indices ? "(size_t)" : "",
        .sizes = dimensions == 1 ? flat_size : sizes,
        .indices = dimensions == 1 ? flat_index : indices,
    };
    text_add(&writer.code, "__global__ void kernel(float *data");
    write_sizes(&writer, writer.type);
    text_add(&writer.code, ") {\n");
    if (plan->covers)
        write_guarded(&writer);
    else
        write_loops(&writer);
    text_add(&writer.code, "}\n\n");
    write_launch(&writer);
    const char *code = arena_string(report->arena, writer.code.bytes, writer.code.length);
    text_release(&writer.code);
    return code;
}
