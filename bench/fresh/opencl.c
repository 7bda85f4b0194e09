/* Times the kernels of the set given with -I, whose text comes on stdin, on the first OpenCL
 * platform's CPU device. */
#define CL_TARGET_OPENCL_VERSION 120
#include "measure.h"
#include <CL/cl.h>
#include <stdlib.h>

static cl_command_queue queue;
static cl_mem buffers[ARRAYS];
static cl_kernel kernels[sizeof launches / sizeof *launches];

static void check(cl_int error, const char *what) {
    if (error == CL_SUCCESS) return;
    fprintf(stderr, "%s: OpenCL error %d\n", what, error);
    exit(1);
}

static void upload(int array) {
    check(clEnqueueWriteBuffer(queue, buffers[array], CL_TRUE, 0, arrays[array].size,
                               arrays[array].data, 0, NULL, NULL),
          "upload");
}

static void download(int array) {
    check(clEnqueueReadBuffer(queue, buffers[array], CL_TRUE, 0, arrays[array].size,
                              arrays[array].data, 0, NULL, NULL),
          "download");
}

static void run(size_t launch) {
    const Launch *l = &launches[launch];
    size_t local[2] = {l->block[0], l->block[1]};
    size_t global[2] = {l->grid[0] * local[0], l->grid[1] * local[1]};
    check(clEnqueueNDRangeKernel(queue, kernels[launch], 2, NULL, global, local, 0, NULL, NULL),
          l->name);
    check(clFinish(queue), l->name);
}

static cl_program build_stdin(cl_context context, cl_device_id device) {
    static char text[1 << 18];
    const char *source = text;
    size_t length = fread(text, 1, sizeof text, stdin);
    cl_program program = clCreateProgramWithSource(context, 1, &source, &length, NULL);
    cl_int error = clBuildProgram(program, 1, &device, "", NULL, NULL);
    if (error != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
        fputs(text, stderr);
    }
    check(error, "building the kernels");
    return program;
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    cl_device_id device;
    cl_int error;
    check(clGetPlatformIDs(1, &platform, NULL), "finding a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL), "finding a CPU device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    check(error, "making a context");
    queue = clCreateCommandQueue(context, device, 0, &error);
    check(error, "making a queue");
    for (int array = 0; array < ARRAYS; array++) {
        buffers[array] =
            clCreateBuffer(context, CL_MEM_READ_WRITE, arrays[array].size, NULL, &error);
        check(error, "making a buffer");
    }
    cl_program program = build_stdin(context, device);
    for (size_t k = 0; k < sizeof launches / sizeof *launches; k++) {
        const Launch *l = &launches[k];
        kernels[k] = clCreateKernel(program, l->name, &error);
        check(error, l->name);
        for (int array = 0; array < ARRAYS; array++)
            check(clSetKernelArg(kernels[k], array, sizeof(cl_mem), (const void *)&buffers[array]),
                  l->name);
        check(clSetKernelArg(kernels[k], ARRAYS, sizeof l->n, &l->n), l->name);
    }
    measure(argc, argv);
}
