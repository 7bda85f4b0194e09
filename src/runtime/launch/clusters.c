// The size of a launch's clusters, which the launch, the kernel's text or its attributes may give.
#include "runtime/launch/calls.h"
#include "runtime/launch/launch.h"
#include "runtime/module/calls.h"
#include "runtime/module/modules.h"

#include <string.h>

enum { PORTABLE_CLUSTER_BLOCKS = 8 };

static bool explain_cluster(const struct call *call, const struct launch_operation *operation,
                            const uint32_t *required, bool allows_large, struct error *error) {
    const uint32_t *size = operation->launch.cluster, *grid = operation->launch.grid;
    double blocks = (double)size[0] * size[1] * size[2];
    if (!size[0]) {
        if (!operation->kernel->host.function->needs_cluster) return true;
        error_set(error, "the kernel needs a cluster, and the launch names none");
        return error_help(
            error, "launch it by cudaLaunchKernelEx with cudaLaunchAttributeClusterDimension");
    }
    if (call->runtime->model.limits.major < 9 && blocks > 1) {
        error_set(error, "clusters need compute capability 9.0");
        return error_help(error, "choose a newer device, as --device h100 does");
    }
    if (required[0] && memcmp(required, size, 3 * sizeof *size) != 0) {
        error_set(error,
                  "the kernel requires clusters of %u by %u by %u blocks, not %u by %u by %u",
                  required[0], required[1], required[2], size[0], size[1], size[2]);
        return error_help(error, "launch it without a cluster dimension");
    }
    if (blocks > (allows_large ? MAX_CLUSTER_BLOCKS : PORTABLE_CLUSTER_BLOCKS)) {
        error_set(error, "a cluster of %.0f blocks is too large", blocks);
        return error_help(
            error, "use at most 8, or 16 with cudaFuncAttributeNonPortableClusterSizeAllowed");
    }
    uint32_t bound = operation->kernel->host.function->most_cluster_blocks[0];
    if (bound && blocks > bound) {
        error_set(error, "the kernel's __launch_bounds__ allow clusters of %u blocks, not %.0f",
                  bound, blocks);
        return error_help(error, "use a smaller cluster, or raise the third bound");
    }
    for (int axis = 0; axis < 3; axis++) {
        if (size[axis] && grid[axis] % size[axis] == 0) continue;
        error_set(error, "the grid's %u blocks along %c are not whole clusters of %u", grid[axis],
                  "xyz"[axis], size[axis]);
        return error_help(error, "round the grid up to a multiple of the cluster");
    }
    return true;
}

cuda_status launch_choose_cluster(struct call *call, struct launch_operation *operation) {
    struct kernel_preferences preferences =
        kernel_settings(call->context, operation->kernel).preferences;
    const uint32_t *written = operation->kernel->host.function->cluster,
                   *asked = operation->options.cluster;
    const uint32_t *required = written[0] ? written : (const uint32_t *)preferences.cluster;
    memcpy(operation->launch.cluster, asked[0] ? asked : required,
           sizeof operation->launch.cluster);
    struct error error;
    if (explain_cluster(call, operation, required, preferences.allows_large_clusters, &error))
        return cudaSuccess;
    return launch_refuse(call, operation, cudaErrorInvalidClusterSize, &error);
}

cuda_status runtime_occupancy_clusters(struct call *call, int *result,
                                       struct launch_request request,
                                       const cudaLaunchAttribute *attributes, unsigned count) {
    struct module_kernel *kernel;
    TRY(runtime_occupancy_blocks(call, result, request.function,
                                 (int)(request.block.x * request.block.y * request.block.z),
                                 request.shared_bytes));
    TRY(kernel_get(call, request.function, &kernel));
    for (unsigned i = 0; attributes && i < count; i++)
        TRY(launch_apply_attribute(call, attributes[i].id, &attributes[i].val, &request.options));
    struct kernel_preferences preferences = kernel_settings(call->context, kernel).preferences;
    const uint32_t *size = request.options.cluster[0] ? request.options.cluster
                           : kernel->host.function->cluster[0]
                               ? kernel->host.function->cluster
                               : (const uint32_t *)preferences.cluster;
    uint64_t blocks = (uint64_t)size[0] * size[1] * size[2];
    REQUIRE_ELSE(
        cudaErrorInvalidClusterSize,
        !blocks ||
            ((blocks <= PORTABLE_CLUSTER_BLOCKS || preferences.allows_large_clusters) &&
             !(request.grid.x % size[0] || request.grid.y % size[1] || request.grid.z % size[2])),
        "the launch cannot have clusters of %u by %u by %u blocks", size[0], size[1], size[2]);
    *result =
        (int)heddle_active_clusters(&call->runtime->model, (uint32_t)*result, (uint32_t)blocks);
    return cudaSuccess;
}

cuda_status runtime_occupancy_cluster_size(struct call *call, int *result, const void *function) {
    struct module_kernel *kernel;
    TRY(kernel_get(call, function, &kernel));
    bool allows_large = kernel_settings(call->context, kernel).preferences.allows_large_clusters;
    return answer(call, result,
                  call->runtime->model.limits.major < 9 ? 0
                  : allows_large                        ? MAX_CLUSTER_BLOCKS
                                                        : PORTABLE_CLUSTER_BLOCKS);
}
