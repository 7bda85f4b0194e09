#!/usr/bin/env python3
"""Prints a program of random kernels without races, for the rewrites. Usage: FIRST_SEED COUNT"""

import random
import sys

PRELUDE = """#include <cstdio>
#include <vector>
__constant__ int weights[8] = {3, 1, 4, 1, 5, 9, 2, 6};
__device__ unsigned counters[16];
const size_t BYTES = 1 << 20;
template <class T> T *filled(unsigned seed) {
    std::vector<T> values(BYTES / sizeof(T));
    for (T &value : values) value = T((seed = seed * 1664525 + 1013904223) >> 20) / T(3);
    T *array;
    cudaMalloc(&array, BYTES);
    cudaMemcpy(array, values.data(), BYTES, cudaMemcpyHostToDevice);
    return array + 4096 / sizeof(T);
}
"""
TYPES = ["unsigned char", "signed char", "short", "int", "float", "float", "double"]


class Kernel:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.name = f"seed{seed}"
        self.source, self.target = self.pick(TYPES), self.pick(TYPES)
        self.in_place = self.random.random() < 0.2
        if self.in_place:
            self.target = self.source
        self.width = self.pick([64, 96, 128, 100, 61, 250])
        self.height = self.pick([1, 8, 16, 32, 23])
        self.tied = self.random.random() < 0.25
        self.outputs = self.pick([1, 1, 1, 2, 3])

    def index(self, variable):
        if self.in_place:
            return f"i * {self.outputs}"
        return self.pick(["i", "i", "i + 1", "i - 1", "x", "y", "x * h + y", "3 * i + 2", "2 * i",
                          "2 * i + 1", "i / w", "i % w", "i / 4", "i ^ 1", "i | 2", "i >> 1",
                          "w * h - 1 - i", "min(x + 1, w - 1)", "i & ~3", "(i * 7) % 50",
                          f"y * w + {variable}", f"{variable} * w + x", f"i + {variable}",
                          "(size_t)y * w + x", "(unsigned)(i - 3) / 2 % 999"])

    def value(self, variable, depth=2):
        if not depth:
            return self.pick([f"(float)in[{self.index(variable)}]"] * 4 +
                             ["sum", "scale", "(float)x", f"weights[(x + {variable}) & 7]"])
        a, b = self.value(variable, depth - 1), self.value(variable, self.pick([0, depth - 1]))
        return self.pick([f"({a} + {b})", f"({a} * 0.01f * {b})", f"({a} - {b})", f"fminf({a}, {b})",
                          f"sqrtf(fabsf({a}))", f"({a} > 20 ? {b} : 1.5f)", a, a])

    def condition(self):
        return self.pick(["x < w / 2", "x > 3", "x >= 8", "x % 2", "x % 8 < 4", "y == 2", "i <= 63",
                          "x != 5", "sum > 30", "x < y", "w > 70", "x / 4 % 2", "(x & 4) == 0"])

    def statement(self, variable, depth):
        kind = self.pick(["sum", "sum", "sum", "store", "if", "for", "atomic", "array", "return"])
        if kind == "if" and depth:
            other = self.statement(variable, depth - 1) if self.random.random() < 0.5 else ""
            return f"if ({self.condition()}) {{ {self.statement(variable, depth - 1)} }} else {{ {other} }}"
        if kind == "for" and depth:
            k, end = f"k{depth}", self.pick(["h", "w / 8", "16", "x % 5", "y + 1"])
            return f"for (int {k} = 0; {k} < {end}; {k}++) {{ {self.statement(k, depth - 1)} }}"
        if kind == "store":
            return f"out[i * {self.outputs}] += ({self.target})fminf(fabsf({self.value(variable)}), 9);"
        if kind == "atomic":
            return f"atomicAdd(&counters[{self.pick(['0', 'x % 16', 'y % 4'])}], 1);"
        if kind == "array":
            return ("{ float own[6]; for (int j = 0; j < 6; j++) own[j] = sum + j; "
                    "own[i % 6] = 1; sum = own[(x + w) % 6]; }")
        if kind == "return" and depth < 2 and not self.tied:
            return "return;"
        return f"sum += {self.value(variable)};"

    def body(self):
        lines = ["int i = y * w + x;", "float sum = 0;"]
        for _ in range(self.random.randint(1, 4)):
            lines.append(self.statement("1", 2))
            if self.tied:
                lines.append(self.pick([
                    "tile[t] = sum; __syncthreads(); sum = tile[(t + 5) % 64]; __syncthreads();",
                    "sum += __shfl_xor_sync(~0U, sum, 3);",
                    "tile[t] = sum; __syncthreads(); for (int s = 32; s; s /= 2) "
                    "{ if (t < s) tile[t] += tile[t + s]; __syncthreads(); } sum = tile[0]; __syncthreads();"]))
        return lines + [f"out[i * {self.outputs} + {k}] = ({self.target})fminf(fabsf(sum + {k}), 100);"
                        for k in range(self.outputs)]

    def definition(self):
        style = "tied" if self.tied else self.pick(["guard"] * 3 + ["flat", "stride"])
        self.block = (32, 2) if self.tied else self.pick([(32, 4), (16, 8)])
        if self.tied:
            self.width, self.height = self.pick([96, 128, 256]), self.pick([2, 8, 6])
        self.grid = (-(-self.width // self.block[0]), -(-self.height // self.block[1]))
        place = "blockIdx.{0} * blockDim.{0} + threadIdx.{0}".format
        opening = f"int x = {place('x')}, y = {place('y')}; if (x < w && y < h) {{"
        if style == "tied":
            opening = (f"__shared__ float tile[64]; int x = {place('x')}, y = {place('y')}, "
                       "t = threadIdx.y * 32 + threadIdx.x; {")
        elif style != "guard":
            self.block, self.grid = (128, 1), (-(-self.width * self.height // 128), 1)
            opening = f"int e = {place('x')}; if (e < w * h) {{ int x = e % w, y = e / w;"
        if style == "stride":
            self.grid = (2, 1)
            opening = (f"for (int e = {place('x')}; e < w * h; e += blockDim.x * gridDim.x) "
                       "{ int x = e % w, y = e / w;")
        head = f"__global__ void {self.name}(const {self.source} *in, {self.target} *out, int w, int h, float scale) {{"
        return "\n".join([head, opening, *self.body(), "} }"])

    def launch(self):
        offset = self.pick([0, 0, 0, 1, 2])
        out = "in" if self.in_place else f"filled<{self.target}>(2) + {self.pick([0, 0, 0, 1])}"
        return (f"{{ auto *in = filled<{self.source}>(1) + {offset}; {self.name}<<<dim3{self.grid}, "
                f"dim3{self.block}>>>(in, {out}, {self.width}, {self.height}, 0.75f); }}")


first, count = map(int, sys.argv[1:])
kernels = [Kernel(seed) for seed in range(first, first + count)]
print(PRELUDE, *(kernel.definition() for kernel in kernels), sep="\n")
print("int main() {", *(kernel.launch() for kernel in kernels), sep="\n")
print("return cudaDeviceSynchronize() != cudaSuccess; }")
