// expect: clean
// Lanes of one warp take turns through a fenced atomicCAS lock, which makes progress on sm_70 and
// later.
#include <cstdio>

struct Ledger {
    int lock, entries, balance;
};

__global__ void deposit(Ledger *ledger) {
    while (atomicCAS(&ledger->lock, 0, 1) != 0) {
    }
    __threadfence();
    ledger->entries += 1;
    ledger->balance += threadIdx.x + 1;
    __threadfence();
    atomicExch(&ledger->lock, 0);
}

int main() {
    Ledger ledger = {}, *dLedger;
    cudaMalloc(&dLedger, sizeof(Ledger));
    cudaMemcpy(dLedger, &ledger, sizeof(Ledger), cudaMemcpyHostToDevice);

    deposit<<<1, 32>>>(dLedger);

    cudaMemcpy(&ledger, dLedger, sizeof(Ledger), cudaMemcpyDeviceToHost);
    cudaFree(dLedger);

    bool ok = ledger.lock == 0 && ledger.entries == 32 && ledger.balance == 32 * 33 / 2;
    puts(ok ? "ok" : "wrong");
    return ok ? 0 : 1;
}
