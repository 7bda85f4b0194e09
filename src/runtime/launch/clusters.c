// The size of a launch's clusters, which the launch, the kernel's text or its attributes may give.
#include "runtime/launch/launch.h"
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
