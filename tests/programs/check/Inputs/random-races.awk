# Prints a program of random kernels, each correct and then with one synchronisation left out.
#
# In each round every thread writes its own element and then reads its partner's. The partner lies
# in the same group of lanes, warp, block or grid, and what follows each step is just strong enough.
function random(bound) {
    seed = (seed * 16807) % 2147483647
    return seed % bound
}

function emit(name, broken,    round, step, mark) {
    printf "__global__ void %s(%s *memory, int *out, unsigned *arrivals) {\n", name, type
    printf "    int t = threadIdx.x, i = GLOBAL_INDEX, sum = 0, passes = 0;\n"
    if (shared) printf "    __shared__ %s tile[%d];\n", type, threads
    for (round = 0; round < rounds; round++) {
        step = 2 * round
        mark = broken == step || broken == step + 1 ? " // error: " (shared ? "shared" : "global") "-race" : ""
        printf "    %s[%s] = sum + %d;\n", array, own, round
        if (broken != step) printf "    %s;\n", order[round]
        printf "    sum += %s[%s ^ (%d + out[0])];%s\n", array, own, distance[round], mark
        if (broken != step + 1) printf "    %s;\n", order[round]
    }
    printf "    out[i + 1] = sum;\n}\n"
    calls = calls sprintf("    %s<<<%d, %d>>>(Zeros<%s>(1024), Zeros<int>(1025), Zeros<unsigned>(1));\n",
                          name, blocks, threads, type)
}

function plan_round(round,    reach) {
    reach = random(shared ? 3 : 4)
    if (reach == 0) {
        distance[round] = 1 + random(7)
        order[round] = "__syncwarp(0xffu << (t & 24))"
    } else if (reach == 1) {
        distance[round] = 1 + random(31)
        order[round] = "__syncwarp()"
    } else if (reach == 2) {
        distance[round] = 1 + random(threads - 1)
        order[round] = "__syncthreads()"
    } else {
        distance[round] = 1 + random(threads * blocks - 1)
        order[round] = "meet(arrivals, ++passes)"
    }
}

BEGIN {
    split("char short int double", types, " ")
    print "#include \"arrays.cuh\""
    print "__device__ void meet(unsigned *arrivals, int passes) {"
    print "    __syncthreads();"
    print "    if (threadIdx.x == 0) {"
    print "        __threadfence();"
    print "        atomicAdd(arrivals, 1);"
    print "        while (atomicAdd(arrivals, 0) < passes * gridDim.x) {}"
    print "        __threadfence();"
    print "    }"
    print "    __syncthreads();"
    print "}"
    for (kernel = 0; kernel < count; kernel++) {
        type = types[1 + random(4)]
        shared = random(2)
        array = shared ? "tile" : "memory"
        own = shared ? "t" : "i"
        threads = 32 * 2 ^ random(4)
        blocks = 2 ^ random(3)
        rounds = 2 + random(2)
        for (round = 0; round < rounds; round++) plan_round(round)
        emit("correct" kernel, -2)
        emit("racy" kernel, random(2 * rounds - 1))
    }
    printf "int main() {\n%s}\n", calls
}
