// Prints the status of library calls, and a digest of what they wrote. The inputs are small
// integers, so sums are exact; other results are rounded.
#include <cmath>
#include <cstdio>
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cufft.h>
#include <curand.h>
#include <cusparse.h>
#include <vector>

constexpr int SIZE = 4096, M = 5, N = 4, K = 3, LD = 8;
const cublasOperation_t PLAIN = CUBLAS_OP_N, TURNED = CUBLAS_OP_T, ADJOINT = CUBLAS_OP_C;
const cublasFillMode_t LOWER = CUBLAS_FILL_MODE_LOWER, UPPER = CUBLAS_FILL_MODE_UPPER;
char *arrays[3];

struct Any {
    void *pointer;
    template <typename T> operator T *() const {
        return (T *)pointer;
    }
};
#define A                                                                                          \
    Any {                                                                                          \
        arrays[0]                                                                                  \
    }
#define B                                                                                          \
    Any {                                                                                          \
        arrays[1]                                                                                  \
    }
#define C                                                                                          \
    Any {                                                                                          \
        arrays[2]                                                                                  \
    }

template <typename T> void fill() {
    for (int which = 0; which < 3; which++)
        for (int i = 0; i < SIZE; i++)
            ((T *)arrays[which])[i] = float((i * i + 3 * i * which + which) % 7 - 3);
}

template <typename T> void show(const char *name, int status, double step = 1.0 / 16) {
    cudaDeviceSynchronize();
    long long digest = 0;
    for (int which = 0; which < 3; which++)
        for (int i = 0; i < SIZE; i++)
            digest =
                (digest * 31 + llround((double)((T *)arrays[which])[i] / step + 0.01)) % 1000000007;
    printf("%s: %d %lld\n", name, status, digest);
}

#define SHOW(type, name, ...)                                                                      \
    (fill<type>(), show<type>(#name " " #__VA_ARGS__, name(handle, __VA_ARGS__)))

template <typename T> T **pointers(Any array) {
    T **list;
    cudaMallocManaged(&list, 2 * sizeof *list);
    list[0] = (T *)array + 512;
    list[1] = array;
    return list;
}

void blas() {
    cublasHandle_t handle;
    cublasCreate(&handle);
    float two = 2, zero = 0;
    double three = 3;
    cuComplex w = {1, -2};
    cuDoubleComplex z = {2, 1};
    __half half = 0.5f;
    int one = 1;
    SHOW(float, cublasIsamax, 9, A, 2, (int *)C);
    SHOW(double, cublasIzamin, 9, B, 1, (int *)C);
    SHOW(float, cublasScasum, 9, A, 1, C);
    SHOW(double, cublasDnrm2, 9, A, 3, C);
    SHOW(float, cublasSdot, 9, A, -2, B, 1, C);
    SHOW(float, cublasCdotc, 9, A, 1, B, 1, C);
    SHOW(double, cublasZdotu, 9, A, 1, B, 2, C);
    SHOW(float, cublasSdot, -1, A, 1, B, 1, C);
    SHOW(float, cublasSaxpy, 9, &two, A, 1, C, -3);
    SHOW(double, cublasZdscal, 9, &three, A, 2);
    SHOW(float, cublasCswap, 9, A, 1, B, 2);
    SHOW(double, cublasDcopy_64, 9, A, 1, C, 2);
    SHOW(float, cublasCrot, 9, A, 1, B, 1, &two, &w);
    SHOW(float, cublasSgemv, TURNED, M, N, &two, A, LD, B, 2, &two, C, 1);
    SHOW(double, cublasZgemv, ADJOINT, M, N, &z, A, LD, B, 1, &z, C, 1);
    SHOW(float, cublasSgbmv, PLAIN, M, N, 1, 2, &two, A, LD, B, 1, &two, C, 1);
    SHOW(float, cublasCgerc, M, N, &w, A, 1, B, 1, C, LD);
    SHOW(double, cublasDsymv, LOWER, M, &three, A, LD, B, 1, &three, C, 1);
    SHOW(float, cublasChemv, UPPER, M, &w, A, LD, B, 1, &w, C, 1);
    SHOW(float, cublasSspr2, UPPER, M, &two, A, 1, B, 1, C);
    SHOW(float, cublasStrsv, LOWER, TURNED, CUBLAS_DIAG_UNIT, M, A, LD, C, 1);
    SHOW(double, cublasDtbmv, UPPER, PLAIN, CUBLAS_DIAG_NON_UNIT, M, 2, A, LD, C, 1);
    SHOW(float, cublasSgemm, PLAIN, TURNED, M, N, K, &two, A, LD, B, LD, &zero, C, LD);
    SHOW(double, cublasZgemm, ADJOINT, PLAIN, M, N, K, &z, A, LD, B, LD, &z, C, LD);
    SHOW(float, cublasSgemm, PLAIN, PLAIN, M, N, 0, &two, A, LD, B, LD, &two, C, LD);
    SHOW(float, cublasSgemm, PLAIN, PLAIN, M, N, K, &two, A, 2, B, LD, &two, C, LD);
    SHOW(float, cublasSgemm, PLAIN, PLAIN, -1, N, K, &two, A, LD, B, LD, &two, C, LD);
    SHOW(float, cublasSgemv, PLAIN, M, N, &two, A, LD, B, 0, &two, C, 1);
    SHOW(float, cublasSgemmStridedBatched, TURNED, PLAIN, M, N, K, &two, A, LD, 0, B, LD, 40, &two,
         C, LD, 64, 3);
    SHOW(double, cublasDgemmBatched, PLAIN, PLAIN, M, N, K, &three, pointers<double>(A), LD,
         pointers<double>(B), LD, &three, pointers<double>(C), LD, 2);
    SHOW(float, cublasSsymm, CUBLAS_SIDE_RIGHT, UPPER, M, N, &two, A, LD, B, LD, &two, C, LD);
    SHOW(float, cublasCherk, LOWER, ADJOINT, N, K, &two, A, LD, &two, C, LD);
    SHOW(double, cublasDsyr2k, UPPER, PLAIN, N, K, &three, A, LD, B, LD, &three, C, LD);
    SHOW(float, cublasStrmm, CUBLAS_SIDE_LEFT, LOWER, PLAIN, CUBLAS_DIAG_NON_UNIT, M, N, &two, A,
         LD, B, LD, C, 6);
    SHOW(double, cublasDtrsm, CUBLAS_SIDE_RIGHT, UPPER, TURNED, CUBLAS_DIAG_UNIT, M, N, &three, A,
         LD, C, LD);
    SHOW(float, cublasCgeam, ADJOINT, PLAIN, M, N, &w, A, LD, &w, B, LD, C, LD);
    SHOW(__half, cublasHgemm, PLAIN, TURNED, M, N, K, &half, A, LD, B, LD, &half, C, LD);
    SHOW(__nv_bfloat16, cublasGemmEx, TURNED, PLAIN, M, N, K, &two, A, CUDA_R_16BF, LD, B,
         CUDA_R_16BF, LD, &two, C, CUDA_R_16BF, LD, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    SHOW(signed char, cublasGemmEx, TURNED, PLAIN, 4, 4, 8, &one, A, CUDA_R_8I, LD, B, CUDA_R_8I,
         LD, &one, C, CUDA_R_32I, LD, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT);
    cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE);
    SHOW(float, cublasSscal, 9, A, C, 1);

    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamCreate(&stream);
    cublasSetStream(handle, stream);
    fill<float>();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
    int status = cublasSaxpy(handle, 9, A, B, 1, C, 1);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&executable, graph);
    for (int i = 0; i < 3; i++) cudaGraphLaunch(executable, stream);
    show<float>("captured", status);
    show<float>("no handle", cublasSscal(nullptr, 9, &two, C, 1));
}

void lt(const char *name, cublasLtEpilogue_t epilogue, cublasLtOrder_t order) {
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t how;
    cublasLtMatrixLayout_t layouts[3];
    cublasLtCreate(&handle);
    cublasLtMatmulDescCreate(&how, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    float *bias = (float *)A + 512, alpha = 0.25, beta = 1;
    cublasLtMatmulDescSetAttribute(how, CUBLASLT_MATMUL_DESC_TRANSA, &TURNED, sizeof TURNED);
    cublasLtMatmulDescSetAttribute(how, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
    if (epilogue & CUBLASLT_EPILOGUE_BIAS)
        cublasLtMatmulDescSetAttribute(how, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &bias, sizeof bias);
    const int sizes[3][2] = {{4, 8}, {4, 12}, {8, 12}};
    for (int i = 0; i < 3; i++) {
        cublasLtMatrixLayoutCreate(&layouts[i], CUDA_R_32F, sizes[i][0], sizes[i][1], 16);
        cublasLtMatrixLayoutSetAttribute(layouts[i], CUBLASLT_MATRIX_LAYOUT_ORDER, &order,
                                         sizeof order);
    }
    fill<float>();
    show<float>(name, cublasLtMatmul(handle, how, &alpha, A, layouts[0], B, layouts[1], &beta, C,
                                     layouts[2], C, layouts[2], nullptr, nullptr, 0, 0));
}

void fft() {
    cufftHandle handle;
    cufftPlan1d(&handle, 15, CUFFT_C2C, 3);
    SHOW(float, cufftExecC2C, A, C, CUFFT_FORWARD);
    cufftPlan2d(&handle, 6, 8, CUFFT_R2C);
    SHOW(float, cufftExecR2C, A, C);
    SHOW(float, cufftExecR2C, A, A);
    cufftPlan3d(&handle, 2, 3, 7, CUFFT_Z2Z);
    SHOW(double, cufftExecZ2Z, B, B, CUFFT_INVERSE);
    int sizes[] = {4, 5}, in[] = {4, 6}, out[] = {5, 3};
    cufftPlanMany(&handle, 2, sizes, in, 2, 50, out, 1, 20, CUFFT_D2Z, 2);
    SHOW(double, cufftExecD2Z, A, C);
    cufftPlanMany(&handle, 2, sizes, out, 1, 20, in, 1, 24, CUFFT_Z2D, 2);
    int status = cufftExecZ2D(handle, C, B);
    cudaMemset(arrays[2], 0, SIZE * 8); // the transform may overwrite its input
    show<double>("and back", status);
    printf("bad plans: %d %d %d\n", cufftPlan1d(&handle, 0, CUFFT_C2C, 1),
           cufftPlan1d(&handle, 8, (cufftType)1, 1), cufftDestroy(999));
}

void random(curandRngType_t type) {
    curandGenerator_t generator;
    curandCreateGenerator(&generator, type);
    curandSetPseudoRandomGeneratorSeed(generator, 1234);
    fill<float>();
    curandGenerateUniform(generator, A, 1001);
    curandGenerateUniform(generator, B, 4000);
    char name[32];
    snprintf(name, sizeof name, "generator %d", type);
    show<float>(name, curandGenerateNormal(generator, C, 100, 1, 2));
    curandDestroyGenerator(generator);
}

void sparse() {
    cusparseHandle_t handle;
    cusparseSpMatDescr_t matrix;
    cusparseDnMatDescr_t left, right, dense;
    cusparseDnVecDescr_t x, y;
    int *indices;
    cudaMallocManaged(&indices, 1 << 20);
    int *offsets = indices + 64, *others = indices + 128, *work = indices + 1024;
    float two = 2, *values = (float *)A + 512;
    int64_t rows, columns, count;
    cusparseCreate(&handle);
    cusparseCreateDnMat(&dense, M, N, LD, A, CUDA_R_32F, CUSPARSE_ORDER_ROW);
    cusparseCreateCsr(&matrix, M, N, 0, offsets, nullptr, nullptr, CUSPARSE_INDEX_32I,
                      CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
    fill<float>();
    ((float *)A)[9] = ((float *)A)[2] = 0;
    cusparseDenseToSparse_analysis(handle, dense, matrix, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, work);
    cusparseSpMatGetSize(matrix, &rows, &columns, &count);
    cusparseCsrSetPointers(matrix, offsets, indices, values);
    show<float>("to sparse", cusparseDenseToSparse_convert(
                                 handle, dense, matrix, CUSPARSE_DENSETOSPARSE_ALG_DEFAULT, work) +
                                 count);
    cusparseCreateDnVec(&x, M, B, CUDA_R_32F);
    cusparseCreateDnVec(&y, N, C, CUDA_R_32F);
    SHOW(float, cusparseSpMV, CUSPARSE_OPERATION_TRANSPOSE, &two, matrix, x, &two, y, CUDA_R_32F,
         CUSPARSE_SPMV_ALG_DEFAULT, work);
    cusparseCreateDnMat(&left, N, K, LD, B, CUDA_R_32F, CUSPARSE_ORDER_COL);
    cusparseCreateDnMat(&right, M, K, LD, C, CUDA_R_32F, CUSPARSE_ORDER_COL);
    const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    SHOW(float, cusparseSpMM, plain, plain, &two, matrix, left, &two, right, CUDA_R_32F,
         CUSPARSE_SPMM_ALG_DEFAULT, work);
    SHOW(float, cusparseSpMV, plain, &two, matrix, x, &two, y, CUDA_R_32F,
         CUSPARSE_SPMV_ALG_DEFAULT, work);
    SHOW(float, cusparseSparseToDense, matrix, dense, CUSPARSE_SPARSETODENSE_ALG_DEFAULT, work);
    SHOW(float, cusparseCsr2cscEx2, M, N, count, values, offsets, indices, C, others, others + 32,
         CUDA_R_32F, CUSPARSE_ACTION_NUMERIC, CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1,
         work);
    cusparseXcsr2coo(handle, offsets, count, M, others + 64, CUSPARSE_INDEX_BASE_ZERO);
    cudaDeviceSynchronize();
    printf("indices: ");
    for (int i = 0; i < 96; i++) printf("%d", others[i]);
    puts("");
}

int main() {
    for (char *&array : arrays) cudaMallocManaged(&array, SIZE * sizeof(double));
    blas();
    lt("rows", CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_ORDER_ROW);
    lt("bias and ReLU", CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_ORDER_COL);
    lt("GELU", CUBLASLT_EPILOGUE_GELU, CUBLASLT_ORDER_COL);
    fft();
    for (auto type :
         {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MRG32K3A, CURAND_RNG_PSEUDO_MTGP32,
          CURAND_RNG_PSEUDO_MT19937, CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_RNG_QUASI_SOBOL32})
        random(type);
    sparse();
}
