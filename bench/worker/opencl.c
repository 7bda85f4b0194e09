// Runs a job on the first device of the first OpenCL platform. OCL_ICD_VENDORS chooses which.
#include "worker/backend.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;
static cl_mem buffers[MOST_BUFFERS];

static void require(cl_int status, const char *step) {
    if (status == CL_SUCCESS) return;
    fprintf(stderr, "%s: OpenCL error %d\n", step, status);
    exit(EXIT_FAILURE);
}

static const char *describe_device(void) {
    static char description[600];
    char name[256] = "", version[256] = "";
    cl_uint units = 0;
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
    clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof version, version, NULL);
    clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    snprintf(description, sizeof description, "version %s, %u compute units, %s", version, units,
             name);
    return description;
}

const char *backend_open(const struct job *job) {
    cl_platform_id platform;
    cl_int status;
    require(clGetPlatformIDs(1, &platform, NULL), "find a platform");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "find a device");
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status, "create a context");
    queue = clCreateCommandQueue(context, device, 0, &status);
    require(status, "create a queue");
    for (int i = 0; i < job->buffer_count; i++) {
        buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                    job->buffers[i].bytes, job->buffers[i].data, &status);
        require(status, "allocate");
    }
    return describe_device();
}

static void compile(const struct workload *workload) {
    char text[256];
    const char *source = text;
    cl_int status;
    snprintf(text, sizeof text, "#include \"dialect.h\"\n#include \"%s.cuh\"\n", workload->group);
    program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    require(status, "create a program");
    // Runtimes split their options at spaces, which the folder's path may hold.
    require(chdir(BENCH_KERNELS) == 0 ? CL_SUCCESS : CL_INVALID_VALUE, "enter " BENCH_KERNELS);
    status = clBuildProgram(program, 1, &device, "-I .", NULL, NULL);
    if (status != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fputs(log, stderr);
    }
    require(status, "build");
}

void backend_build(const struct workload *workload, struct job *job) {
    cl_int status;
    compile(workload);
    kernel = clCreateKernel(program, workload->name, &status);
    require(status, "find the kernel");
    for (int i = 0; i < job->buffer_count; i++)
        require(clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]), "pass a buffer");
    for (int i = 0; i < job->scalar_count; i++)
        require(clSetKernelArg(kernel, job->buffer_count + i, sizeof(int), &job->scalars[i]),
                "pass a scalar");
}

void backend_launch(const struct job *job) {
    size_t global[3], local[3];
    cl_uint dimensions = 1;
    for (cl_uint axis = 0; axis < 3; axis++) {
        local[axis] = job->block[axis];
        global[axis] = local[axis] * job->grid[axis];
        if (global[axis] > 1) dimensions = axis + 1;
    }
    require(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL),
            "launch");
    require(clFinish(queue), "run");
}

void backend_write_output(const struct job *job) {
    struct buffer host = job_output(job);
    require(clEnqueueWriteBuffer(queue, buffers[job->buffer_count - 1], CL_TRUE, 0, host.bytes,
                                 host.data, 0, NULL, NULL),
            "copy in");
}

void backend_read_output(const struct job *job) {
    struct buffer host = job_output(job);
    require(clEnqueueReadBuffer(queue, buffers[job->buffer_count - 1], CL_TRUE, 0, host.bytes,
                                host.data, 0, NULL, NULL),
            "copy out");
}

void backend_close(const struct job *job) {
    for (int i = 0; i < job->buffer_count; i++) clReleaseMemObject(buffers[i]);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}
