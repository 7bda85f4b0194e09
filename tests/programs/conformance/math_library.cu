// CUDA's math functions are built from approximate instructions, directed rounding and bit tricks.
// Each must stay within the error, in units in the last place, that CUDA's guide states for it.
// RUN: heddle run %s | FileCheck %s
// CHECK-NOT: ulp
// CHECK: 0/0 = nan, inf - inf = nan, copied ffc12345, computed 7fffffff
#include <cmath>
#include <cstdio>
#include <cstring>
#include <limits>

// The function, its range here, and its error as a float and as a double.
#define FUNCTIONS(X)                                                                               \
    X(exp, -100, 88, 2, 1)                                                                         \
    X(exp2, -140, 120, 2, 1)                                                                       \
    X(expm1, -5, 5, 1, 1)                                                                          \
    X(log, 0, 1e4, 1, 1)                                                                           \
    X(log2, 0, 3, 1, 1)                                                                            \
    X(log1p, -0.9, 9, 1, 1)                                                                        \
    X(sin, -1e6, 1e6, 2, 2)                                                                        \
    X(cos, -9, 9, 2, 2)                                                                            \
    X(tan, -9, 9, 4, 2)                                                                            \
    X(asin, -1, 1, 2, 2)                                                                           \
    X(atan, -50, 50, 2, 2)                                                                         \
    X(tanh, -6, 6, 2, 1)                                                                           \
    X(erf, -4, 4, 2, 2)                                                                            \
    X(cbrt, -99, 99, 1, 1)                                                                         \
    X(round, -999, 999, 0, 0) X(power, 0, 50, 4, 2) X(modulo, -1e9, 1e9, 0, 0)

#define power(x) pow(x, T(2.75))
#define modulo(x) fmod(x, T(7.125))

constexpr int count = 1024;

template <class T> __global__ void evaluate(const T *in, T *out) {
    int i = threadIdx.x + blockIdx.x * blockDim.x;
#define EVALUATE(function, ...) out[i] = function(in[i]), i += count;
    FUNCTIONS(EVALUATE)
}

template <class T> void judge(const char *name, T got, long double truth, int allowed) {
    T rounded = std::fabs(T(truth));
    T unit = std::nextafter(rounded, std::numeric_limits<T>::infinity()) - rounded;
    long double error = fabsl(got - truth) / unit;
    if (!(error <= allowed + 0.5))
        printf("%s of %zu bytes is off by %Lg ulp\n", name, sizeof got, error);
}

template <class T> void test() {
    T *in, *out;
    cudaMallocManaged(&in, 32 * count * sizeof(T));
    cudaMallocManaged(&out, 32 * count * sizeof(T));
    int at = 0;
#define FILL(function, low, high, ...)                                                             \
    for (int i = 0; i < count; i++) in[at++] = low + (high - (low)) * (i + 0.318) / count;
    FUNCTIONS(FILL)
    evaluate<<<count / 128, 128>>>(in, out);
    cudaDeviceSynchronize();
    at = 0;
    using namespace std;
#define JUDGE(function, low, high, single, twice)                                                  \
    for (int i = 0; i < count; i++, at++)                                                          \
        judge(#function, out[at], function((long double)in[at]), sizeof(T) == 4 ? single : twice);
    FUNCTIONS(JUDGE)
}

// One register holds a loaded NaN in thread 0, and a computed one in thread 1.
__global__ void make_nans(float *values) {
    float value = values[2 + threadIdx.x];
    for (int i = 0; i < threadIdx.x; i++) value = value * value + 1;
    values[2 + threadIdx.x] = value;
    if (threadIdx.x == 0) values[0] /= values[0], values[1] -= values[4];
}

int main() {
    test<float>();
    test<double>();
    unsigned bits[] = {0, 0x7f800000, 0xffc12345, 0xffc12345, 0x7f800000};
    float *values;
    cudaMallocManaged(&values, sizeof bits);
    memcpy(values, bits, sizeof bits);
    make_nans<<<1, 2>>>(values);
    cudaDeviceSynchronize();
    memcpy(bits, values, sizeof bits);
    printf("0/0 = %f, inf - inf = %f, copied %x, computed %x\n", values[0], values[1], bits[2],
           bits[3]);
}
