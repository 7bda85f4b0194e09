// Code that a program loads while it runs, as on an H200.
// RUN: nvcc -arch=sm_90 -ptx %S/Inputs/loaded.cu -o %t.ptx
// RUN: nvcc -arch=sm_90 -fatbin %t.ptx -o %t.fatbin
// RUN: heddle run --memory 256M %s -- %t.ptx %t.fatbin | diff - %S/libraries.gpu
//
// The variables of a shared library that was closed make room for those of the next.
// RUN: nvcc -arch=sm_90 -shared -Xcompiler -fPIC -cudart shared %S/Inputs/loaded.cu -o %t.so
// RUN: gcc %S/Inputs/reopen.c -o %t.reopen && heddle run --memory 256M %t.reopen %t.so
#include "answers.cuh"

#include <fstream>
#include <iterator>
#include <string>

#define NO_OPTIONS nullptr, nullptr, 0, nullptr, nullptr, 0

static cudaLibrary_t load_copy_of(const char *path) {
    std::ifstream file(path);
    std::string code(std::istreambuf_iterator<char>(file), {});
    cudaLibrary_t library;
    SUCCEED(cudaLibraryLoadData(&library, code.c_str(), NO_OPTIONS));
    code.assign(code.size(), '?');
    return library;
}

static int last_scaled(cudaLibrary_t library) {
    static int *items = on_device<int>(8);
    void *arguments[] = {&items};
    cudaKernel_t kernel;
    SUCCEED(cudaLibraryGetKernel(&kernel, library, "scale"));
    SUCCEED(cudaLaunchKernel((const void *)kernel, 1, 8, arguments, 0, 0));
    return fetch(items + 7);
}

static void contents(cudaLibrary_t library) {
    cudaKernel_t kernel, kernels[2];
    void *address;
    size_t size;
    unsigned count;
    VALUE(last_scaled(library));
    ANSWER(cudaLibraryGetGlobal(&address, &size, library, "factor"));
    VALUE(size);
    SUCCEED(cudaMemset(address, 5, 1));
    VALUE(last_scaled(library));
    ANSWER(cudaLibraryGetManaged(&address, nullptr, library, "calls"));
    VALUE(*(int *)address);
    ANSWER(cudaLibraryGetKernelCount(&count, library));
    VALUE(count);
    ANSWER(cudaLibraryEnumerateKernels(kernels, 2, library));
    ANSWER(cudaLibraryGetKernel(&kernel, library, "idle"));
    VALUE(kernel == kernels[0] || kernel == kernels[1]);
    ANSWER(cudaLibraryGetKernel(&kernel, library, "factor"));
    ANSWER(cudaLibraryGetGlobal(&address, &size, library, "absent"));
    ANSWER(cudaLibraryGetGlobal(nullptr, nullptr, library, "factor"));
    ANSWER(cudaLibraryGetManaged(&address, &size, library, "factor"));
}

int main(int, char **paths) {
    cudaLibrary_t library;
    ANSWER(cudaLibraryLoadFromFile(&library, "absent.ptx", NO_OPTIONS));
    ANSWER(cudaLibraryLoadData(&library, nullptr, NO_OPTIONS));
    ANSWER(cudaLibraryLoadFromFile(&library, paths[2], NO_OPTIONS));
    contents(library);
    ANSWER(cudaLibraryUnload(library));

    // Each has variables of its own, and gives their memory back.
    for (int turn = 0; turn < 6; turn++) {
        library = load_copy_of(paths[1 + turn % 2]);
        VALUE(last_scaled(library));
        SUCCEED(cudaLibraryUnload(library));
    }
}
