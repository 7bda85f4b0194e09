// Next to nothing, to measure what a launch and a block cost.

KERNEL tiny(GLOBAL int *out) {
    if (BLOCK_X == 0) out[THREAD_X] = THREAD_X;
}
