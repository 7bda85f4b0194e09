// The routines that cuBLAS shares with BLAS, from one table of their arguments.
//
// A signature has a word for each argument after the handle:
//
//   T U S D       an operation, a fill mode, a side or a diagonal
//   m n k l u     a size
//   a b e f       alpha and beta, of the routine's type or (e, f) of its real part
//   Mxrc[t]       a matrix and its leading dimension: its use, rows, columns, and which of the
//                 operations transposes it
//   Vxr, Px       a vector and its step; a packed triangle
//   Hxr           small arguments in the host's or the device's memory, as the pointer mode says;
//                 G for the real part
//   =t =r =i      the result, likewise: of the routine's type, its real part, or an index
//
// A use is r(eads), p(artly reads), w(rites), u(pdates), c (updates unless beta is zero) or t
// (updates a part). Beside the sizes, an extent may be s (m or n, by the side), i and o (those of
// a product's input and output), g (l + u + 1), h (k + 1), or a digit.
#include "libraries/cublas.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum batching { ALONE, BY_POINTERS, BY_STRIDE };

struct routine {
    const char *fortran, *signature;
    cudaDataType type;
    enum batching batching;
    bool is_wide; // takes 64-bit sizes
};

struct argument {
    const char *word;
    const void *address;
    int64_t stride;
    int number; // a size, a leading dimension or a step
    char letter;
    struct scalar scalar;
};

struct blas_call {
    struct routine routine;
    void *function;
    bool on_device; // its scalars and its result are
    int count, batch;
    struct argument arguments[BLAS_MOST_ARGUMENTS];
};

static const struct argument *find(const struct blas_call *blas, char letter, int skipped) {
    static const struct argument absent = {.word = "", .letter = 'N'};
    for (int i = 0; i < blas->count; i++)
        if (*blas->arguments[i].word == letter && !skipped--) return &blas->arguments[i];
    return &absent;
}

static int64_t extent(const struct blas_call *blas, char letter) {
    bool is_plain = find(blas, 'T', 0)->letter == 'N';
    switch (letter) {
    case 's': return extent(blas, find(blas, 'S', 0)->letter == 'L' ? 'm' : 'n');
    case 'i': return extent(blas, is_plain ? 'n' : 'm');
    case 'o': return extent(blas, is_plain ? 'm' : 'n');
    case 'g': return extent(blas, 'l') + extent(blas, 'u') + 1;
    case 'h': return extent(blas, 'k') + 1;
    default: return isdigit(letter) ? letter - '0' : find(blas, letter, 0)->number;
    }
}

// `axis` is 0 for a matrix's rows as they are stored, and 1 for its columns.
static int64_t stored_extent(const struct blas_call *blas, const char *word, int axis) {
    bool swaps = isdigit(word[4]) && find(blas, 'T', word[4] - '0')->letter != 'N';
    return extent(blas, word[2 + (axis ^ swaps)]);
}

static cudaDataType type_of(const struct routine *routine, const char *word) {
    bool is_real = strchr("efG", *word) || strncmp(word, "=r", 2) == 0;
    if (!is_real) return routine->type;
    return routine->type == CUDA_R_64F || routine->type == CUDA_C_64F ? CUDA_R_64F : CUDA_R_32F;
}

static enum host_use use_of(char letter, double complex beta) {
    if (letter == 'c') return beta == 0 ? USE_WRITES : USE_UPDATES;
    return letter == 'r'   ? USE_READS
           : letter == 'p' ? USE_READS_PART
           : letter == 'u' ? USE_UPDATES
                           : USE_WRITES;
}

static void *view(struct library_job *job, const struct blas_call *blas, int index, int member,
                  double complex beta) {
    static const char *const names[][3] = {{"A", "B", "C"}, {"x", "y", "y"}};
    const struct argument *argument = &blas->arguments[index];
    const char *word = argument->word, *address = argument->address;
    int64_t bytes = (int64_t)element_bytes(type_of(&blas->routine, word)), n = extent(blas, 'n'),
            earlier = 0;
    for (int i = 0; i < index; i++) earlier += *blas->arguments[i].word == *word;
    const char *name = names[*word == 'V'][min_u64(earlier, 2)];
    enum host_use use = use_of(word[1], beta);
    if (*word == 'H' || *word == 'G')
        return blas->on_device
                   ? job_view_bytes(job, "a scalar", use, address, bytes * extent(blas, word[2]))
                   : (void *)address;
    if (blas->routine.batching == BY_POINTERS)
        address = *(const char **)job_view_bytes(job, "an array of pointers", USE_READS,
                                                 address + member * sizeof address, sizeof address);
    address += member * argument->stride * bytes;
    if (*word == 'P') return job_view_bytes(job, name, use, address, n * (n + 1) / 2 * bytes);
    if (*word == 'V')
        return job_view(job, name, use, address, bytes, extent(blas, word[2]),
                        llabs(argument->number) * bytes);
    return job_view(job, name, use, address, stored_extent(blas, word, 0) * bytes,
                    stored_extent(blas, word, 1), argument->number * bytes);
}

#define CALL_RETURNING(type, function, a)                                                          \
    ((type(*)(const void *, const void *, const void *, const void *, const void *))(function))(   \
        (a)[0], (a)[1], (a)[2], (a)[3], (a)[4])

static void call_for_result(struct library_job *job, const struct blas_call *blas,
                            const void *const *passed) {
    const struct argument *result = find(blas, '=', 0);
    cudaDataType type = type_of(&blas->routine, result->word);
    size_t bytes = result->word[1] != 'i' ? element_bytes(type) : blas->routine.is_wide ? 8 : 4;
    void *target = blas->on_device
                       ? job_view_bytes(job, "the result", USE_WRITES, result->address, bytes)
                       : (void *)result->address;
    if (job->failed) return;
    if (result->word[1] == 'i')
        memcpy(target, &(int64_t){CALL_RETURNING(int, blas->function, passed)}, bytes);
    else if (type == CUDA_R_32F)
        *(float *)target = CALL_RETURNING(float, blas->function, passed);
    else if (type == CUDA_R_64F)
        *(double *)target = CALL_RETURNING(double, blas->function, passed);
    else if (type == CUDA_C_32F)
        *(float complex *)target = CALL_RETURNING(float complex, blas->function, passed);
    else
        *(double complex *)target = CALL_RETURNING(double complex, blas->function, passed);
}

// BLAS's trmm works in place. `passed` is B, its leading dimension, C and its.
static void move_to_result(const struct blas_call *blas, const void **passed) {
    size_t bytes = element_bytes(blas->routine.type);
    for (int64_t column = 0; column < extent(blas, 'n'); column++)
        memmove((char *)passed[2] + column * *(const int *)passed[3] * bytes,
                (const char *)passed[0] + column * *(const int *)passed[1] * bytes,
                extent(blas, 'm') * bytes);
    passed[0] = passed[2];
    passed[1] = passed[3];
}

static void run_member(struct library_job *job, const struct blas_call *blas, int member) {
    const void *a[BLAS_MOST_ARGUMENTS + 1] = {0}, **next = a;
    double complex scalars[BLAS_MOST_ARGUMENTS], beta = 1;
    for (int i = 0; i < blas->count; i++) {
        const struct argument *argument = &blas->arguments[i];
        char kind = *argument->word;
        if (strchr("abef", kind)) {
            double complex value = scalar_value(job, &argument->scalar);
            if (kind == 'b' || kind == 'f') beta = value;
            element_store(argument->scalar.type, &scalars[i], 0, value);
            *next++ = &scalars[i];
        }
        if (strchr("TUSD", kind)) *next++ = &argument->letter;
        if (strchr("MVPHG", kind)) *next++ = view(job, blas, i, member, beta);
        if (strchr("mnkluMV", kind)) *next++ = &argument->number;
    }
    if (!job->failed && strcmp(blas->routine.fortran + 1, "trmm") == 0) move_to_result(blas, a + 9);
    if (*find(blas, '=', 0)->word)
        call_for_result(job, blas, a);
    else if (!job->failed)
        ((blas_routine *)blas->function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                         a[10], a[11], a[12], a[13]);
}

static void run(struct library_job *job, const void *data) {
    const struct blas_call *blas = data;
    for (int member = 0; member < blas->batch && !job->failed; member++)
        run_member(job, blas, member);
}

static cuda_status take_number(struct call *call, const struct routine *routine, va_list *list,
                               int *number) {
    int64_t value = routine->is_wide ? va_arg(*list, int64_t) : va_arg(*list, int);
    if (value != (int)value)
        return fail_unsupported(call, "sizes of more than 31 bits",
                                "split the work into several calls");
    *number = (int)value;
    return cudaSuccess;
}

static cuda_status take(struct call *call, const struct blas_call *blas, va_list *list,
                        struct argument *argument) {
    const struct routine *routine = &blas->routine;
    char kind = *argument->word;
    if (strchr("TUSD", kind)) {
        const char *letters = kind == 'T' ? "NTC" : kind == 'U' ? "LU" : kind == 'S' ? "LR" : "NU";
        unsigned choice = va_arg(*list, unsigned);
        REQUIRE(choice < strlen(letters),
                "%u is not an operation, a fill mode, a side or a diagonal", choice);
        argument->letter = letters[choice];
        return cudaSuccess;
    }
    if (!strchr("mnklu", kind)) argument->address = va_arg(*list, const void *);
    if (strchr("mnkluMV", kind)) TRY(take_number(call, routine, list, &argument->number));
    if (strchr("MV", kind) && routine->batching == BY_STRIDE)
        argument->stride = va_arg(*list, int64_t);
    if (strchr("abef", kind))
        return scalar_take(call, argument->address, type_of(routine, argument->word),
                           blas->on_device, &argument->scalar);
    REQUIRE(!strchr("HG=", kind) || argument->address, "the pointer to a scalar is null");
    return cudaSuccess;
}

// The routines on vectors alone take any size and step.
static cuda_status check_sizes(struct call *call, struct blas_call *blas) {
    bool has_matrix = *find(blas, 'M', 0)->word || *find(blas, 'P', 0)->word;
    for (struct argument *argument = blas->arguments; argument < blas->arguments + blas->count;
         argument++) {
        char kind = *argument->word;
        if (kind == 'n' && !has_matrix && argument->number < 0) argument->number = 0;
        REQUIRE(!strchr("mnklu", kind) || argument->number >= 0, "%c is %d", kind,
                argument->number);
        REQUIRE(kind != 'V' || !has_matrix || argument->number, "a vector's step is 0");
        if (kind != 'M') continue;
        int64_t rows = stored_extent(blas, argument->word, 0);
        REQUIRE(argument->number >= rows && argument->number > 0,
                "a leading dimension of %d is less than its matrix's %" PRId64 " rows",
                argument->number, rows);
    }
    REQUIRE(blas->batch >= 0, "the batch has %d members", blas->batch);
    return cudaSuccess;
}

static cuda_status submit(struct call *call, const struct library_handle *handle,
                          struct routine routine, va_list *list) {
    TRY(library_check_handle(call, handle));
    struct blas_call blas = {.routine = routine, .on_device = handle->pointer_mode, .batch = 1};
    for (const char *word = routine.signature; *word; word += strcspn(word, " "), word += !!*word) {
        struct argument *argument = &blas.arguments[blas.count++];
        argument->word = word;
        TRY(take(call, &blas, list, argument));
    }
    if (routine.batching) TRY(take_number(call, &routine, list, &blas.batch));
    TRY(check_sizes(call, &blas));
    TRY(blas_find(call, routine.fortran, &blas.function));
    bool uses_host = !blas.on_device && strpbrk(routine.signature, "HG=");
    return job_submit(call, handle->stream, uses_host, run, &blas, sizeof blas);
}

static int enter(const char *name, const void *frame, const struct library_handle *handle,
                 struct routine routine, va_list *list) {
    struct call call;
    cuda_status refusal = library_enter(&call, name, &cublas, frame);
    return library_leave(&call, &cublas, refusal ? refusal : submit(&call, handle, routine, list));
}

// Integers and pointers are passed alike whether or not a function is variadic.
#define VERSION(symbol, name, ...)                                                                 \
    static int entry_##symbol(const struct library_handle *handle, ...) {                          \
        va_list list;                                                                              \
        va_start(list, handle);                                                                    \
        int status =                                                                               \
            enter(name, __builtin_dwarf_cfa(), handle, (struct routine){__VA_ARGS__}, &list);      \
        va_end(list);                                                                              \
        return status;                                                                             \
    }                                                                                              \
    ENTRY_ROW(symbol, #symbol, entry_##symbol, 0)
#define ROUTINE(name, suffix, fortran, type, batching, signature)                                  \
    VERSION(cublas##name##suffix, "cublas" #name, fortran, signature, type, batching, false);      \
    VERSION(cublas##name##suffix##_64, "cublas" #name "_64", fortran, signature, type, batching,   \
            true)
#define ONE(name, fortran, type, signature)                                                        \
    ROUTINE(name, _v2, fortran, CUDA_##type, ALONE, signature)
#define REAL(name, signature)                                                                      \
    ONE(S##name, "s" #name, R_32F, signature);                                                     \
    ONE(D##name, "d" #name, R_64F, signature)
#define COMPLEX(name, signature)                                                                   \
    ONE(C##name, "c" #name, C_32F, signature);                                                     \
    ONE(Z##name, "z" #name, C_64F, signature)
#define ALL(name, signature)                                                                       \
    REAL(name, signature);                                                                         \
    COMPLEX(name, signature)
#define BATCHES(name, form, batching, signature)                                                   \
    ROUTINE(S##name##form, , "s" #name, CUDA_R_32F, batching, signature);                          \
    ROUTINE(D##name##form, , "d" #name, CUDA_R_64F, batching, signature);                          \
    ROUTINE(C##name##form, , "c" #name, CUDA_C_32F, batching, signature);                          \
    ROUTINE(Z##name##form, , "z" #name, CUDA_C_64F, batching, signature)
#define INDEX(name)                                                                                \
    ONE(Is##name, "is" #name, R_32F, "n Vrn =i");                                                  \
    ONE(Id##name, "id" #name, R_64F, "n Vrn =i");                                                  \
    ONE(Ic##name, "ic" #name, C_32F, "n Vrn =i");                                                  \
    ONE(Iz##name, "iz" #name, C_64F, "n Vrn =i")
#define NORM(name)                                                                                 \
    REAL(name, "n Vrn =r");                                                                        \
    ONE(Sc##name, "sc" #name, C_32F, "n Vrn =r");                                                  \
    ONE(Dz##name, "dz" #name, C_64F, "n Vrn =r")

INDEX(amax);
INDEX(amin);
NORM(asum);
NORM(nrm2);
ALL(axpy, "n a Vrn Vun");
ALL(copy, "n Vpn Vwn");
ALL(scal, "n a Vun");
ONE(Csscal, "csscal", C_32F, "n e Vun");
ONE(Zdscal, "zdscal", C_64F, "n e Vun");
ALL(swap, "n Vtn Vtn");
REAL(dot, "n Vrn Vrn =t");
COMPLEX(dotu, "n Vrn Vrn =t");
COMPLEX(dotc, "n Vrn Vrn =t");
ALL(rot, "n Vun Vun e a");
ONE(Csrot, "csrot", C_32F, "n Vun Vun e e");
ONE(Zdrot, "zdrot", C_64F, "n Vun Vun e e");
ALL(rotg, "Hu1 Hu1 Gw1 Hw1");
REAL(rotm, "n Vun Vun Hp5");
REAL(rotmg, "Hu1 Hu1 Hu1 Hr1 Hw5");

#define GEMV "T m n a Mrmn Vri b Vco"
ALL(gemv, GEMV);
BATCHES(gemv, Batched, BY_POINTERS, GEMV);
BATCHES(gemv, StridedBatched, BY_STRIDE, GEMV);
ALL(gbmv, "T m n l u a Mpgn Vri b Vco");
REAL(ger, "m n a Vrm Vrn Mumn");
COMPLEX(geru, "m n a Vrm Vrn Mumn");
COMPLEX(gerc, "m n a Vrm Vrn Mumn");
ALL(symv, "U n a Mpnn Vrn b Vcn");
COMPLEX(hemv, "U n a Mpnn Vrn b Vcn");
REAL(sbmv, "U n k a Mphn Vrn b Vcn");
COMPLEX(hbmv, "U n k a Mphn Vrn b Vcn");
REAL(spmv, "U n a Pr Vrn b Vcn");
COMPLEX(hpmv, "U n a Pr Vrn b Vcn");
ALL(syr, "U n a Vrn Mtnn");
COMPLEX(her, "U n e Vrn Mtnn");
REAL(syr2, "U n a Vrn Vrn Mtnn");
COMPLEX(her2, "U n a Vrn Vrn Mtnn");
REAL(spr, "U n a Vrn Pu");
COMPLEX(hpr, "U n e Vrn Pu");
REAL(spr2, "U n a Vrn Vrn Pu");
COMPLEX(hpr2, "U n a Vrn Vrn Pu");
ALL(trmv, "U T D n Mpnn Vun");
ALL(trsv, "U T D n Mpnn Vun");
ALL(tbmv, "U T D n k Mphn Vun");
ALL(tbsv, "U T D n k Mphn Vun");
ALL(tpmv, "U T D n Pp Vun");
ALL(tpsv, "U T D n Pp Vun");

#define GEMM "T T m n k a Mrmk0 Mrkn1 b Mcmn"
ALL(gemm, GEMM);
ROUTINE(Cgemm3m, , "cgemm", CUDA_C_32F, ALONE, GEMM);
ROUTINE(Zgemm3m, , "zgemm", CUDA_C_64F, ALONE, GEMM);
BATCHES(gemm, Batched, BY_POINTERS, GEMM);
BATCHES(gemm, StridedBatched, BY_STRIDE, GEMM);
ALL(symm, "S U m n a Mpss Mrmn b Mcmn");
COMPLEX(hemm, "S U m n a Mpss Mrmn b Mcmn");
ALL(syrk, "U T n k a Mrnk0 b Mtnn");
COMPLEX(herk, "U T n k e Mrnk0 f Mtnn");
ALL(syr2k, "U T n k a Mrnk0 Mrnk0 b Mtnn");
COMPLEX(her2k, "U T n k a Mrnk0 Mrnk0 f Mtnn");
#define TRSM "S U T D m n a Mpss Mumn"
ALL(trsm, TRSM);
BATCHES(trsm, Batched, BY_POINTERS, TRSM);

ALL(trmm, "S U T D m n a Mpss Mrmn Mwmn");
