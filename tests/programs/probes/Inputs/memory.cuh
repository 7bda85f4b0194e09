// Allocations and copies.
#pragma once

#include "probe.cuh"

PROBE(mem, large_pinned_page_aligned) {
    pinned(1);
    size_t m = 0;
    for (int i = 0; i < 4; i++) m |= (size_t)pinned((3 << 20) + 1);
    note("%d", m % 4096 == 0);
}

PROBE(mem, pitch_zero) {
    void *p = &p;
    size_t t = 9;
    status(cudaMallocPitch(&p, &t, 0, 4));
    note("%d %zu", !p, t);
    t = 9;
    status(cudaMallocPitch(&p, &t, 4, 0));
    note("%d %zu", !p, t);
}

PROBE(mem, pitch_overflow) {
    void *p;
    size_t t;
    status(cudaMallocPitch(&p, &t, 1ull << 40, 1ull << 40));
}

PROBE(mem, host_alloc_flags) {
    void *p;
    unsigned f;
    for (unsigned i : {0, 1, 2, 4, 7}) {
        cudaHostAlloc(&p, 64, i);
        cudaHostGetFlags(&f, p);
        note("%u", f);
    }
    status(cudaHostAlloc(&p, 64, 8));
}

PROBE(mem, registered_flags) {
    for (unsigned i : {0, 1, 2, 8}) {
        char *p = pageable();
        unsigned f = 99;
        status(cudaHostRegister(p, 4096, i));
        cudaHostGetFlags(&f, p);
        note("%u", f);
    }
}

PROBE(mem, register_same_page) {
    char *p = pageable();
    status(cudaHostRegister(p, 64, 0));
    status(cudaHostRegister(p + 128, 64, 0));
    status(cudaHostUnregister(p));
    status(cudaHostUnregister(p + 128));
}

PROBE(mem, register_read_only_page) {
    char *p = pageable();
    mprotect(p, 4096, PROT_READ);
    status(cudaHostRegister(p, 4096, 0));
}

PROBE(mem, register_managed) {
    status(cudaHostRegister(managed(), 4096, 0));
}

PROBE(mem, copy_past_registered) {
    char *p = pageable(), *d = on_device(16384);
    cudaHostRegister(p, 4096, 0);
    status(cudaMemcpy(d, p, 8192, H2D));
    status(cudaMemcpy(p, d, 8192, D2H));
}

PROBE(mem, copy_into_registered) {
    char *p = pageable(), *d = on_device(16384);
    cudaHostRegister(p + 4096, 4096, 0);
    status(cudaMemcpy(d, p, 8192, H2D));
}

PROBE(mem, copy_across_two_registered) {
    char *p = pageable(), *d = on_device(16384);
    cudaHostRegister(p, 4096, 0);
    cudaHostRegister(p + 4096, 4096, 0);
    status(cudaMemcpy(d, p, 8192, H2D));
}

PROBE(mem, host_copy_past_pinned) {
    char *p = pinned(100);
    status(cudaMemcpy(pageable(), p, 104, H2H));
    status(cudaMemcpy(on_device(), p, 104, H2D));
}

PROBE(mem, copy_past_managed) {
    char *p = managed(100);
    status(cudaMemcpy(pageable(), p, 104, DEF));
    status(cudaMemset(p, 0, 104));
}

PROBE(mem, device_pointer_of_managed) {
    void *p;
    unsigned f;
    status(cudaHostGetDevicePointer(&p, managed(), 0));
    status(cudaHostGetFlags(&f, managed()));
    status(cudaHostGetDevicePointer(&p, on_device(), 0));
}

PROBE(mem, attributes_null) {
    note_pointer(0);
}

PROBE(mem, attributes_one_past) {
    note_pointer(on_device(100) + 100);
}

PROBE(mem, attributes_symbol) {
    void *p;
    cudaGetSymbolAddress(&p, table);
    note_pointer(p);
    cudaGetSymbolAddress(&p, weights);
    note_pointer(p);
    note_pointer(table);
}

PROBE(mem, attributes_heap) {
    void **p = pinned<void *>();
    heap<<<1, 1>>>(p, 64);
    cudaDeviceSynchronize();
    note_pointer(*p);
    int v;
    status(cudaMemcpy(&v, *p, 4, D2H));
    status(cudaMemcpy(on_device(), *p, 4, D2D));
    status(cudaMemset(*p, 0, 4));
}

PROBE(mem, free_host_managed) {
    status(cudaFreeHost(managed()));
    status(cudaFreeHost(pinned() + 8));
}

PROBE(mem, copy_to_shadow) {
    status(cudaMemcpy(table, pageable(), 4, H2D));
    status(cudaMemset(table, 0, 4));
}

PROBE(mem, symbol_interior) {
    int v = 0;
    status(cudaMemcpyToSymbol(table[1], &v, 4));
    size_t n;
    status(cudaGetSymbolSize(&n, (const void *)empty));
}

PROBE(mem, zero_bytes_bad_kind) {
    status(cudaMemcpy(0, 0, 0, (cudaMemcpyKind)9));
}

PROBE(mem, peer_with_host) {
    status(cudaMemcpyPeer(on_device(), 0, pageable(), 0, 16));
    status(cudaMemcpyPeer(on_device(), 0, pinned(), 0, 16));
}

PROBE(mem, 2d_one_row_pitch_zero) {
    status(cudaMemcpy2D(on_device(), 0, pageable(), 0, 16, 1, H2D));
}

PROBE(mem, 2d_source_pitch_zero) {
    status(cudaMemcpy2D(on_device(), 16, on_device(), 0, 16, 4, D2D));
}

PROBE(mem, 2d_huge_pitch) {
    status(cudaMemcpy2D(on_device(), 1ull << 32, pageable(), 16, 16, 1, H2D));
}

PROBE(mem, 2d_empty) {
    status(cudaMemcpy2D(0, 0, 0, 0, 16, 0, H2D));
    status(cudaMemcpy2D(0, 0, 0, 0, 0, 16, H2D));
}

PROBE(mem, 2d_last_row_short) {
    status(cudaMemcpy2D(on_device(64 * 3 + 16), 64, pageable(), 16, 16, 4, H2D));
    status(cudaMemset2D(on_device(64 * 3 + 16), 64, 0, 16, 4));
}

PROBE(mem, 3d_pitch_zero) {
    auto c = box_copy(on_device(), 0, 0, pageable(), 0, 0, 16, 1, 1);
    status(cudaMemcpy3D(&c));
}

PROBE(mem, 3d_x_past_pitch) {
    auto c = box_copy(on_device(), 64, 8, pageable(), 64, 8, 32, 2, 1);
    c.dstPos.x = 48;
    status(cudaMemcpy3D(&c));
}

PROBE(mem, 3d_y_past_height_one_slice) {
    auto c = box_copy(on_device(), 64, 2, pageable(), 64, 8, 32, 4, 1);
    status(cudaMemcpy3D(&c));
}

PROBE(mem, 3d_height_zero_one_slice) {
    auto c = box_copy(on_device(), 64, 0, pageable(), 64, 0, 32, 4, 1);
    status(cudaMemcpy3D(&c));
}

PROBE(mem, 3d_height_zero_two_slices) {
    auto c = box_copy(on_device(), 64, 0, pageable(), 64, 0, 32, 4, 2);
    status(cudaMemcpy3D(&c));
}

PROBE(mem, 3d_depth_zero) {
    auto c = box_copy(on_device(), 64, 8, pageable(), 64, 8, 32, 4, 0);
    status(cudaMemcpy3D(&c));
    cudaMemcpy3DParms z = {};
    status(cudaMemcpy3D(&z));
}

PROBE(mem, 3d_arrays_differ) {
    cudaMemcpy3DParms c = {};
    c.srcArray = new_array();
    c.dstArray = new_array(32, 8, cudaCreateChannelDesc<char>());
    c.extent = {2, 2, 1};
    c.kind = D2D;
    status(cudaMemcpy3D(&c));
}

PROBE(mem, 3d_array_kind_unset) {
    auto c = box_copy(0, 0, 0, pageable(), 32, 8, 8, 8, 1);
    c.dstArray = new_array();
    c.kind = H2H;
    status(cudaMemcpy3D(&c));
    c.kind = D2H;
    status(cudaMemcpy3D(&c));
}

PROBE(mem, to_array_part_element) {
    status(cudaMemcpy2DToArray(new_array(), 0, 0, pageable(), 32, 6, 2, H2D));
    status(cudaMemcpy2DToArray(new_array(), 2, 0, pageable(), 32, 8, 2, H2D));
}

PROBE(mem, to_array_null) {
    status(cudaMemcpy2DToArray(0, 0, 0, pageable(), 32, 32, 2, H2D));
}

PROBE(mem, memset3d_past_height) {
    status(cudaMemset3D({on_device(), 64, 64, 2}, 1, {16, 4, 2}));
    status(cudaMemset3D({on_device(), 64, 64, 2}, 1, {16, 4, 1}));
    status(cudaMemset3D({on_device(), 64, 64, 0}, 1, {16, 4, 2}));
}

PROBE(mem, batch_legacy_stream) {
    char *d = on_device();
    void *t[] = {d};
    const void *f[] = {d + 64};
    size_t n[] = {16}, i[] = {0};
    cudaMemcpyAttributes a = {};
    a.srcAccessOrder = cudaMemcpySrcAccessOrderStream;
    status(cudaMemcpyBatchAsync(t, f, n, 1, &a, i, 1, 0));
    a.srcAccessOrder = cudaMemcpySrcAccessOrderInvalid;
    status(cudaMemcpyBatchAsync(t, f, n, 1, &a, i, 1, new_stream()));
}

PROBE(mem, prefetch_zero) {
    status(cudaMemPrefetchAsync(managed(), 0, GPU, 0, 0));
}

PROBE(mem, prefetch_past_end) {
    status(cudaMemPrefetchAsync(managed(100), 4096, GPU, 0, 0));
    status(cudaMemAdvise(managed(100), 4096, cudaMemAdviseSetReadMostly, GPU));
}

PROBE(mem, prefetch_other_kinds) {
    int v = 0;
    cudaDeviceGetAttribute(&v, cudaDevAttrPageableMemoryAccess, 0);
    note("pageable=%d", v);
    status(cudaMemPrefetchAsync(pageable(), 4096, GPU, 0, 0));
    status(cudaMemPrefetchAsync(pinned(), 4096, GPU, 0, 0));
}

PROBE(mem, read_mostly_ignores_location) {
    status(cudaMemAdvise(managed(), 4096, cudaMemAdviseSetReadMostly, {}));
    status(
        cudaMemAdvise(managed(), 4096, cudaMemAdviseSetReadMostly, {cudaMemLocationTypeDevice, 9}));
    status(cudaMemAdvise(managed(), 4096, cudaMemAdviseUnsetPreferredLocation, {}));
}

PROBE(mem, attach_default_flags) {
    status(cudaStreamAttachMemAsync(new_stream(), managed(), 0));
    status(cudaStreamAttachMemAsync(new_stream(), managed() + 64, 0));
    status(cudaStreamAttachMemAsync(new_stream(), managed(), 64));
    status(cudaStreamAttachMemAsync(0, managed(), 0));
}

PROBE(mem, heap_edge_sizes) {
    void **p = pinned<void *>();
    for (size_t n : {0ul, 1ul << 20, 7ul << 20, 9ul << 20}) {
        heap<<<1, 1>>>(p, n);
        cudaDeviceSynchronize();
        note("%d", !!*p);
        unheap<<<1, 1>>>(*p);
    }
}

PROBE(mem2, malloc_huge) {
    void *p = &p;
    status(cudaMalloc(&p, 1ull << 60));
    note("%d", !p);
    status(cudaMalloc(&p, ~0ull));
    status(cudaMallocHost(&p, ~0ull));
}

PROBE(mem2, managed_zero) {
    void *p = &p;
    status(cudaMallocManaged(&p, 0));
    note("%d", !p);
    status(cudaMallocManaged(&p, 64, 0));
    status(cudaMallocManaged(&p, 64, 4));
}

PROBE(mem2, alignments) {
    size_t m = 0, d = 0;
    for (int i = 0; i < 4; i++) {
        m |= (size_t)managed(70000);
        d |= (size_t)on_device((3 << 20) + 1);
    }
    note("%d %d", m % 4096 == 0, d % (2 << 20) == 0);
}

PROBE(mem2, free_kinds) {
    status(cudaFree(pinned()));
    status(cudaFree(pageable()));
    status(cudaFree(on_device() + 16));
    status(cudaFreeHost(on_device()));
    status(cudaFreeHost(pageable()));
}

PROBE(mem2, unregister_kinds) {
    status(cudaHostUnregister(pinned()));
    status(cudaHostUnregister(on_device()));
    char *p = pageable();
    cudaHostRegister(p, 8192, 0);
    status(cudaHostUnregister(p + 4096));
    status(cudaFreeHost(p));
}

PROBE(mem2, register_kinds) {
    status(cudaHostRegister(pinned(), 64, 0));
    status(cudaHostRegister(on_device(), 64, 0));
    status(cudaHostRegister(pageable(), 0, 0));
    char *p = pageable();
    mprotect(p, 4096, PROT_READ);
    status(cudaHostRegister(p, 4096, cudaHostRegisterReadOnly));
}

PROBE(mem2, host_flags_kinds) {
    unsigned f = 99;
    status(cudaHostGetFlags(&f, managed()));
    note("%u", f);
    status(cudaHostGetFlags(&f, on_device()));
    status(cudaHostGetFlags(&f, pageable()));
}

PROBE(mem2, wrong_kinds) {
    status(cudaMemcpy(on_device(), on_device(), 16, H2H));
    status(cudaMemcpy(on_device(), on_device(), 16, H2D));
    status(cudaMemcpy(pageable(), on_device(), 16, H2D));
    status(cudaMemcpy(on_device(), pageable(), 16, D2H));
    status(cudaMemcpy(pinned(), pinned(), 16, D2D));
}

PROBE(mem2, zero_bytes) {
    status(cudaMemcpyAsync(0, 0, 0, H2D, 0));
    status(cudaMemset(0, 0, 0));
    status(cudaMemcpy2D(0, 0, 0, 0, 0, 0, (cudaMemcpyKind)9));
    status(cudaMemcpyPeer(0, 9, 0, 9, 0));
}

PROBE(mem2, memset2d_pitch) {
    status(cudaMemset2D(on_device(), 8, 0, 16, 2));
    status(cudaMemset2D(on_device(), 8, 0, 16, 1));
    status(cudaMemset2D(on_device(), 0, 0, 16, 1));
}

PROBE(mem2, 2d_pitch_one_row) {
    status(cudaMemcpy2D(on_device(), 8, pageable(), 16, 16, 1, H2D));
}

PROBE(mem2, 3d_x_past_pitch_one_row) {
    auto c = box_copy(on_device(), 64, 8, pageable(), 64, 8, 32, 1, 1);
    c.dstPos.x = 48;
    status(cudaMemcpy3D(&c));
    c.dstPos = {0, 8, 0};
    status(cudaMemcpy3D(&c));
}

PROBE(mem2, 3d_y_past_height_two_slices) {
    auto c = box_copy(on_device(), 64, 2, pageable(), 64, 8, 32, 4, 2);
    status(cudaMemcpy3D(&c));
}

PROBE(mem2, 3d_neither_side) {
    auto c = box_copy(0, 64, 8, pageable(), 64, 8, 32, 2, 1);
    status(cudaMemcpy3D(&c));
}

PROBE(mem2, memset3d_one_slice) {
    status(cudaMemset3D({on_device(), 64, 64, 0}, 1, {16, 4, 1}));
    status(cudaMemset3D({on_device(), 8, 64, 8}, 1, {16, 4, 2}));
}

PROBE(mem2, array_kinds) {
    status(cudaMemcpy2DToArray(new_array(), 0, 0, pageable(), 32, 32, 2, H2H));
    status(cudaMemcpy2DToArray(new_array(), 0, 0, on_device(), 32, 32, 2, D2H));
    status(cudaMemcpy2DFromArray(pageable(), 32, new_array(), 0, 0, 32, 2, H2D));
    status(cudaMemcpy2DArrayToArray(new_array(), 0, 0, new_array(), 0, 0, 32, 2, H2D));
    status(cudaMemcpy2DFromArray(pageable(), 32, 0, 0, 0, 32, 2, D2H));
}

PROBE(mem2, unset_advice_location) {
    status(cudaMemAdvise(managed(), 4096, cudaMemAdviseUnsetReadMostly, {}));
    status(cudaMemAdvise(managed(), 4096, cudaMemAdviseSetPreferredLocation,
                         {cudaMemLocationTypeDevice, 9}));
    status(cudaMemPrefetchAsync(managed(), 4096, {cudaMemLocationTypeDevice, 9}, 0, 0));
    status(cudaMemAdvise(managed(), 4096, cudaMemAdviseSetAccessedBy,
                         {cudaMemLocationTypeHostNuma, 0}));
}

PROBE(mem2, symbol_kinds) {
    int v[8];
    status(cudaMemcpyToSymbol(table, v, 32));
    status(cudaMemcpyToSymbol(table, v, 4, 0, D2H));
    status(cudaMemcpyFromSymbol(v, table, 4, 16));
    status(cudaMemcpyToSymbol(v, v, 0));
    void *p;
    cudaGetSymbolAddress(&p, table);
    status(cudaFree(p));
}

PROBE(mem2, info_null) {
    size_t a;
    status(cudaMemGetInfo(0, 0));
    status(cudaMemGetInfo(&a, 0));
}
