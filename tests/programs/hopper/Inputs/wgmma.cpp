// Runs every kind of wgmma on small integers, whose sums are exact, and prints hashes of the results.
#include "recording.h"

#include <cstring>
#include <string>
#include <vector>

enum { THREADS = 128, SHARED_BYTES = 44 * 1024, MOST_REGISTERS = 128 + 4 + 1 };

struct Form {
    const char *d, *a, *b;
    int n, k;
    bool a_in_registers;
    const char *immediates; // scales and transpositions
    const char *sparse_selector = nullptr;
    const char *suffix = "";
};

static const Form forms[] = {
    {"f32", "f16", "f16", 64, 16, false, ", 1, 1, 0, 0"},
    {"f32", "f16", "f16", 72, 16, false, ", -1, 1, 1, 1"},
    {"f32", "bf16", "bf16", 256, 16, false, ", 1, -1, 0, 1"},
    {"f32", "bf16", "bf16", 8, 16, true, ", -1, -1, 0"},
    {"f16", "f16", "f16", 136, 16, true, ", 1, 1, 1"},
    {"f32", "tf32", "tf32", 24, 8, false, ", 1, -1"},
    {"f32", "tf32", "tf32", 16, 8, true, ", -1, 1"},
    {"f32", "e4m3", "e5m2", 40, 32, false, ", 1, 1"},
    {"f16", "e5m2", "e4m3", 16, 32, true, ", -1, 1"},
    {"s32", "s8", "u8", 48, 32, false, ""},
    {"s32", "u8", "s8", 16, 32, true, "", nullptr, ".satfinite"},
    {"s32", "b1", "b1", 16, 256, false, "", nullptr, ".and.popc"},
    {"s32", "b1", "b1", 8, 256, true, "", nullptr, ".and.popc"},
    {"f32", "f16", "f16", 16, 32, false, ", 1, 1, 0, 0", "0"},
    {"f32", "bf16", "bf16", 40, 32, false, ", 1, 1, 1, 1", "1"},
    {"f16", "f16", "f16", 16, 32, true, ", 1, 1, 0", "1"},
    {"f32", "tf32", "tf32", 16, 16, false, ", 1, 1", "1"},
    {"f32", "e4m3", "e4m3", 16, 64, true, ", 1, 1", "0"},
    {"s32", "s8", "s8", 16, 64, false, "", "0"},
};

static bool is(const char *type, const char *name) {
    return strcmp(type, name) == 0;
}

static int accumulator_count(const Form &form) {
    return form.n / (is(form.d, "f16") ? 4 : 2);
}

static std::string name_of(const Form &form) {
    return std::string("wgmma.mma_async") + (form.sparse_selector ? ".sp" : "") +
           ".sync.aligned.m64n" + std::to_string(form.n) + "k" + std::to_string(form.k) + "." +
           form.d + "." + form.a + "." + form.b + form.suffix;
}

// Registers 0 to 3 are A, 4 is the metadata, and the rest accumulate.
static std::string kernel_of(const Form &form) {
    std::string loads, stores, accumulators;
    for (int i = 0; i < 5 + accumulator_count(form); i++) {
        std::string name = "%v" + std::to_string(i);
        std::string place = "[%own+" + std::to_string(4 * THREADS * i) + "]";
        loads += "ld.global.b32 " + name + ", " + place + ";\n";
        if (i < 5) continue;
        stores += "st.global.b32 " + place + ", " + name + ";\n";
        accumulators += (i > 5 ? ", " : "") + name;
    }
    std::string sparsity =
        form.sparse_selector ? std::string(", %v4, ") + form.sparse_selector : "";
    return R"(.version 8.7
        .target sm_90a
        .address_size 64
        .extern .shared .align 1024 .b8 tiles[];
        .visible .entry product(.param .u64 image, .param .u64 registers, .param .u64 a,
                                .param .u64 b, .param .u32 adds) {
        .reg .b32 %v<133>, %t, %i, %at, %x, %y, %z, %w;
        .reg .b64 %from, %own, %a, %b, %base;
        .reg .pred %p;
        mov.u32 %t, %tid.x;
        shl.b32 %i, %t, 4;
        COPY:
        ld.param.u64 %from, [image];
        mad.wide.u32 %from, %i, 1, %from;
        ld.global.v4.b32 {%x, %y, %z, %w}, [%from];
        mov.u32 %at, tiles;
        add.u32 %at, %at, %i;
        st.shared.v4.b32 [%at], {%x, %y, %z, %w};
        add.u32 %i, %i, 2048;
        setp.lt.u32 %p, %i, )" +
           std::to_string(SHARED_BYTES) + R"(;
        @%p bra COPY;
        fence.proxy.async;
        bar.sync 0;
        ld.param.u64 %own, [registers];
        mad.wide.u32 %own, %t, 4, %own;
        mov.u64 %base, tiles;
        shr.u64 %base, %base, 4;
        ld.param.u64 %a, [a];
        ld.param.u64 %b, [b];
        add.u64 %a, %a, %base;
        add.u64 %b, %b, %base;
        ld.param.u32 %x, [adds];
        setp.ne.u32 %p, %x, 0;
        )" +
           loads + "wgmma.fence.sync.aligned;\n" + name_of(form) + " {" + accumulators + "}, " +
           (form.a_in_registers ? "{%v0, %v1, %v2, %v3}" : "%a") + ", %b" + sparsity + ", %p" +
           form.immediates +
           ";\nwgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;\n" + stores +
           "}\n";
}

// A word of values from -3 to 3. Any byte is as good an e4m3 as it is an e5m2.
static uint32_t random_word(Random &random, const char *type) {
    static const uint32_t halves[] = {0, 0x3c00, 0x4000, 0x4200}, bytes[] = {0, 0x3c, 0x40, 0x38};
    static const uint32_t floats[] = {0, 0x3f800000, 0x40000000, 0x40400000};
    if (type[0] == 's' || type[0] == 'u' || is(type, "b1")) return random.next();
    int bits = type[0] == 'e' ? 8 : is(type, "f16") || is(type, "bf16") ? 16 : 32;
    uint32_t word = 0;
    for (int at = 0; at < 32; at += bits) {
        int choice = random.below(4);
        uint32_t value = bits == 8         ? bytes[choice]
                         : is(type, "f16") ? halves[choice]
                                           : floats[choice] >> (32 - bits);
        word |= (value | (uint32_t)random.below(2) << (bits - 1)) << at;
    }
    return is(type, "tf32") ? word | random.below(0x2000) : word; // bits that do not count
}

static uint32_t random_metadata(Random &random, const char *type) {
    static const uint32_t pairs[] = {0x4, 0xe, 0x8, 0xc, 0x9, 0xd};
    uint32_t word = 0;
    for (int at = 0; at < 32; at += 4) word |= pairs[random.below(is(type, "tf32") ? 2 : 6)] << at;
    return word;
}

// A usual descriptor starts at a whole pattern, but for a step along k. An odd one starts anywhere.
static uint64_t random_descriptor(Random &random, uint64_t swizzle, bool odd) {
    uint64_t start = odd ? 8 * random.below(16) : 64 * random.below(3);
    if (swizzle == 1) start += 2 * random.below(3);
    uint64_t leading = odd ? 8 * random.below(9) : 64, stride = odd ? 8 * random.below(9) : 64;
    if (!odd && swizzle != 1) (random.below(2) ? leading : stride) = 32;
    uint64_t base_offset = odd && swizzle ? random.below(8) : 0;
    return start | leading << 16 | stride << 32 | base_offset << 49 | swizzle << 62;
}

static void run_form(int index) {
    const Form &form = forms[index];
    Random random{(uint64_t)index};
    cudaLibrary_t library;
    cudaKernel_t kernel;
    std::string text = kernel_of(form);
    cudaLibraryLoadData(&library, text.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    cudaLibraryGetKernel(&kernel, library, "product");
    uint32_t *image, *registers;
    cudaMallocHost(&image, SHARED_BYTES);
    cudaMallocHost(&registers, 4 * THREADS * MOST_REGISTERS);
    for (int i = 0; i < SHARED_BYTES / 4; i++) image[i] = random_word(random, form.b);

    printf("%s%s%s:", name_of(form).c_str(), form.a_in_registers ? " registers" : "",
           form.immediates);
    for (int run = 0; run < 8; run++) {
        for (int i = 0; i < THREADS * MOST_REGISTERS; i++) {
            registers[i] = i < 4 * THREADS   ? random_word(random, form.a)
                           : i < 5 * THREADS ? random_metadata(random, form.a)
                                             : random_word(random, form.d);
            if (i >= 5 * THREADS && is(form.suffix, ".satfinite"))
                registers[i] = 0x80000000U + random.below(200000) - 100000;
        }
        uint64_t a = random_descriptor(random, run % 4, run >= 4);
        uint64_t b = random_descriptor(random, run % 4, run >= 4);
        uint32_t adds = run != 2;
        void *arguments[] = {&image, &registers, &a, &b, &adds};
        cudaError_t error = cudaLaunchKernel(kernel, 1, THREADS, arguments, SHARED_BYTES, nullptr);
        if (!error) error = cudaDeviceSynchronize();
        if (error) {
            printf(" %s", cudaGetErrorName(error));
            break;
        }
        printf(" %08x", hash_of(registers + 5 * THREADS, 4 * THREADS * accumulator_count(form)));
    }
    printf("\n");
}

int main(int count, char **arguments) {
    if (count > 1)
        fputs(kernel_of(forms[atoi(arguments[1])]).c_str(), stdout);
    else
        run_cases(sizeof forms / sizeof *forms, run_form);
}
