// Loads each case of syntax.txt as a kernel of its own, and prints what thread 0 computed.
#include "../../hopper/Inputs/recording.h"

#include <fstream>
#include <string>
#include <vector>

struct Case {
    std::string name, module, directives, body;
    unsigned threads = 32;
};

static std::vector<Case> read_cases(const char *path) {
    std::vector<Case> cases;
    std::ifstream file(path);
    for (std::string line; getline(file, line);) {
        std::string word = line.substr(0, line.find(' '));
        std::string rest = line.substr(word.size()) + "\n";
        if (word == "case")
            cases.push_back({line.substr(word.size() + 1)});
        else if (word == "module")
            cases.back().module += rest;
        else if (word == "directives")
            cases.back().directives += rest;
        else if (word == "threads")
            cases.back().threads = stoi(rest);
        else if (!cases.empty())
            cases.back().body += line + "\n";
    }
    return cases;
}

static std::string text_of(const Case &one) {
    return ".version 9.0\n.target sm_90\n.address_size 64\n" + one.module +
           ".visible .entry k(.param .u64 out, .param .u32 seven)\n" + one.directives + R"({
        .reg .b32 %r<16>; .reg .b64 %rd<16>; .reg .pred %p<8>;
        .reg .f32 %f<8>; .reg .f64 %fd<8>; .reg .b16 %h<8>;
        ld.param.u64 %rd10, [out]; ld.param.u32 %r10, [seven]; mov.u32 %r11, %tid.x;
        mov.b32 %r1, 0; mov.b32 %r2, 0; mov.b32 %r3, 0; mov.b32 %r4, 0;
        )" +
           one.body +
           "setp.eq.u32 %p7, %r11, 0; @%p7 st.v4.b32 [%rd10], {%r1, %r2, %r3, %r4}; ret;\n}\n";
}

static void run(const Case &one) {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    unsigned *out, values[4], seven = 7;
    void *arguments[] = {&out, &seven};
    cudaMalloc(&out, 256);
    cudaMemset(out, 0, 256);
    std::string text = text_of(one);
    cudaError_t error = cudaLibraryLoadData(&library, text.c_str(), 0, 0, 0, 0, 0, 0);
    if (!error) error = cudaLibraryGetKernel(&kernel, library, "k");
    if (!error) error = cudaLaunchKernel(kernel, 1, one.threads, arguments, 100, nullptr);
    if (!error) error = cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
    if (error)
        printf("%s: %s\n", one.name.c_str(), cudaGetErrorName(error));
    else
        printf("%s: %x %x %x %x\n", one.name.c_str(), values[0], values[1], values[2], values[3]);
}

// With a folder as its second argument, it only writes each case's PTX there.
int main(int count, char **arguments) {
    std::vector<Case> cases = read_cases(arguments[1]);
    if (count == 2) run_cases((int)cases.size(), [&](int i) { run(cases[i]); });
    for (size_t i = 0; count > 2 && i < cases.size(); i++)
        std::ofstream(arguments[2] + ("/" + cases[i].name + ".ptx")) << text_of(cases[i]);
}
