// SPDX-License-Identifier: MIT OR Apache-2.0
//
// Hands each frame to the AF_XDP socket of the queue that it arrived on.
//
// The object is checked in, so that building nidsd needs no clang. `cargo xtask generate` makes it.
//
// A plain `maps` section needs no debug information, which would record the builder's paths.

#define SECTION(name) __attribute__((section(name), used))

// These numbers and the context's layout are fixed by the kernel's ABI.
enum { MAP_TYPE_XSKMAP = 17, HELPER_REDIRECT_MAP = 51, XDP_PASS = 2 };

struct context {
    unsigned data, data_end, data_meta, interface, queue;
};

struct map {
    unsigned type, key_size, value_size, max_entries, flags;
};

// The loader resizes it to one entry for each queue.
SECTION("maps") struct map nidsd_sockets = {MAP_TYPE_XSKMAP, 4, 4, 1, 0};

static long (*const redirect_map)(void *map, unsigned long key, unsigned long otherwise) =
    (void *)HELPER_REDIRECT_MAP;

// A queue that has no socket yet keeps feeding the host.
SECTION("xdp") int nidsd_redirect(struct context *frame) {
    return redirect_map(&nidsd_sockets, frame->queue, XDP_PASS);
}

// Jumbo MTUs need a program that accepts frames in several buffers, which older kernels refuse to load.
SECTION("xdp.frags") int nidsd_jumbo(struct context *frame) {
    return redirect_map(&nidsd_sockets, frame->queue, XDP_PASS);
}

SECTION("license") char licence_text[] = "MIT OR Apache-2.0";
