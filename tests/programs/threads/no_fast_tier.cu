// Where the fast tier cannot be compiled, the general one runs, unless the fast one was asked for.
// RUN: rm -rf %t && mkdir %t && cp -al %{build}/bin %{build}/lib %t
// RUN: mv %t/lib/heddle/heddle-compile %t/compile
// RUN: printf '#!/bin/sh\ncase "$*" in *--block*) kill -9 $$;; esac\nexec "%t/compile" "$@"\n' \
// RUN:   > %t/lib/heddle/heddle-compile && chmod +x %t/lib/heddle/heddle-compile
// RUN: env XDG_CACHE_HOME=%t/cache %t/bin/heddle run --explain %s 2>&1 | FileCheck %s
// CHECK-DAG: all passed
// CHECK-DAG: the fast form could not be compiled
// RUN: env XDG_CACHE_HOME=%t/cache HEDDLE_FORM=fast not %t/bin/heddle run %s
#include "testing.cuh"

__global__ void number(int *out) {
    out[threadIdx.x] = (int)threadIdx.x;
}

int main() {
    int *out = managed<int>(64);
    number<<<1, 64>>>(out);
    FINISH_LAUNCHES();
    EXPECT_EACH(i, 64, out[i], i);
    return verdict();
}
