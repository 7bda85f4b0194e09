// A kernel of any length, to measure compile time. Each link has a load, arithmetic and a store
// that some threads skip. As it stands it has about 100 PTX instructions.
#define LINK                                                                                       \
    value = value * 31 + in[(i + link++) & mask];                                                  \
    if (value % 8 == 3) out[i] += value >> 5;
#define LINKS_7 LINK LINK LINK LINK LINK LINK LINK
#define TEN_TIMES(text) text text text text text text text text text text
#define LINKS_70 TEN_TIMES(LINKS_7)
#define LINKS_700 TEN_TIMES(LINKS_70)
#ifndef LINKS
#define LINKS LINKS_7
#endif

KERNEL chain(GLOBAL const unsigned *in, GLOBAL unsigned *out, int mask) {
    int i = INDEX_X, link = 0;
    unsigned value = i;
    out[i] = 0;
    LINKS
}
