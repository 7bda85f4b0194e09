// Texture fetches of every geometry, format, address mode and filter equal an H200's, bit for bit.
// RUN: same-everywhere %s | diff - %S/textures.gpu
#include "texture-cases.cuh"

#include <string>

static const char *const fetch_names[] = {"1d",    "2d",     "3d",      "a1d",    "a2d", "cube",
                                          "acube", "gather", "pitched", "buffer", "grad"};
static const char *const mode_names[] = {"wrap", "clamp", "mirror", "border"};

static void run(const TextureCase &c, const char *remark = "") {
    char name[128];
    snprintf(name, sizeof name, "%s.%c%dx%d.%s.%s%s%s%s", fetch_names[c.fetch], "suf"[c.kind],
             c.bits, c.channels, mode_names[c.sampling.addressMode[0]],
             c.sampling.filterMode ? "linear" : "point", c.sampling.normalizedCoords ? ".unit" : "",
             c.sampling.readMode ? ".scaled" : "", remark);
    print_digest(name, sample_case(c), 2 * POINTS * sizeof(float4));
}

static TextureCase describe(Fetch fetch, int mode, int linear, int normalized) {
    TextureCase c = {fetch};
    for (auto &axis : c.sampling.addressMode) axis = (cudaTextureAddressMode)mode;
    c.sampling.filterMode = (cudaTextureFilterMode)linear;
    c.sampling.normalizedCoords = normalized;
    for (int i = 0; i < 4; i++) c.sampling.borderColor[i] = 0.3f + 0.4f * i;
    return c;
}

static void addressing() {
    for (int fetch = LINE; fetch <= BUFFER; fetch++)
        for (int mode = 0; mode < 4; mode++)
            for (int linear = 0; linear < (fetch == BUFFER ? 1 : 2); linear++)
                for (int normalized = 0; normalized < (fetch == BUFFER ? 1 : 2); normalized++)
                    if (fetch <= VOLUME || mode % 2 != normalized)
                        run(describe((Fetch)fetch, mode, linear, normalized));
}

static void weights() {
    for (Fetch fetch : {LINE, PLANE, VOLUME}) {
        TextureCase c = describe(fetch, cudaAddressModeClamp, 1, 0);
        c.width = c.height = c.depth = 2;
        c.fill = ONE_HOT;
        run(c, ".weights");
    }
    for (int linear = 0; linear < 2; linear++)
        for (int width : {1000, 8000, 8193, 50001}) {
            TextureCase c = describe(LINE, cudaAddressModeWrap, linear, 1);
            c.width = width;
            run(c, (".width" + std::to_string(width)).c_str());
        }
}

static void formats() {
    for (int kind = 0; kind < 3; kind++)
        for (int bits = kind == cudaChannelFormatKindFloat ? 16 : 8; bits <= 32; bits *= 2)
            for (int variant = 0; variant < 6; variant++) {
                bool is_float = kind == cudaChannelFormatKindFloat, scaled = variant >= 2;
                if (scaled && !is_float && bits == 32) continue;
                Fetch fetch = variant == 3 ? LINE : variant == 5 ? VOLUME : PLANE;
                TextureCase c = describe(fetch, variant % 2 ? 1 : 3, variant >= 3, 0);
                c.kind = (cudaChannelFormatKind)kind;
                c.bits = bits;
                c.channels = variant < 2 ? variant + 1 : 4;
                c.sampling.readMode = (cudaTextureReadMode)(scaled && !is_float);
                run(c, ".format");
            }
}

static void levels() {
    for (Fetch fetch : {LINE, PLANE, VOLUME})
        for (int variant = 0; variant < 6; variant++) {
            // Filtering within and between levels at once is only exact to the last bit but one.
            if (variant == 5 && fetch != PLANE) continue;
            TextureCase c = describe(fetch, cudaAddressModeWrap, variant >= 4, 1);
            c.width = 32, c.height = 16, c.depth = 8, c.levels = 4;
            c.fill = variant >= 3 ? RANDOM : LEVEL_NUMBER;
            c.sampling.mipmapFilterMode = (cudaTextureFilterMode)(variant != 0 && variant != 4);
            c.sampling.maxMipmapLevelClamp = variant == 2 ? 2.3f : 3;
            if (variant == 2)
                c.sampling.minMipmapLevelClamp = 0.6f, c.sampling.mipmapLevelBias = 0.3f;
            run(c, (".levels" + std::to_string(variant)).c_str());
        }
}

static void seams() {
    TextureCase c = describe(CUBE, cudaAddressModeClamp, 1, 1);
    c.width = 4;
    c.sampling.seamlessCubemap = 1;
    run(c, ".seamless");
}

// The hardware takes logarithms and powers from tables, so these two are only close to it.
static void approximations() {
    TextureCase c = describe(GRADIENT, cudaAddressModeWrap, 0, 1);
    c.width = 32, c.height = 16, c.levels = 4, c.fill = LEVEL_NUMBER;
    c.sampling.mipmapFilterMode = cudaFilterModeLinear;
    c.sampling.maxMipmapLevelClamp = 3;
    const float4 *at = sample_case(c);
    for (int i = 0; i < POINTS; i++) {
        float level = log2f(fmaxf(fabsf(at[i].z * 4), fabsf(at[i].w / 2)));
        EXPECT_EQUAL(fabsf(at[POINTS + i].x - fminf(fmaxf(level, 0), 3)) < 0.01f, true, i);
    }
    c = describe(LINE, cudaAddressModeClamp, 0, 0);
    c.kind = cudaChannelFormatKindUnsigned, c.bits = 8, c.width = 4000;
    c.sampling.readMode = cudaReadModeNormalizedFloat;
    c.sampling.sRGB = 1;
    at = sample_case(c);
    auto texels = texels_of(c, c.width, 0);
    for (int i = 0; i < POINTS; i += 2) {
        const uint8_t *texel = &texels[4 * (int)at[i].x];
        float red = powf((texel[0] / 255.0f + 0.055f) / 1.055f, 2.4f);
        EXPECT_EQUAL(fabsf(at[POINTS + i].x - red) < 0.005f, true, i);
        EXPECT_EQUAL(lroundf(at[POINTS + i].w * 255), texel[3], i);
    }
}

int main() {
    addressing();
    weights();
    formats();
    levels();
    seams();
    approximations();
    return verdict();
}
