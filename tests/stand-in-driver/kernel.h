// Runs the kernel's source, one thread after another.
//
// Each block is run twice: its threads first stop at the barrier, and then start again and pass it. Without
// the barrier, they would read shared memory that is still garbage.

static struct {
    unsigned batch, tile, thread;
    bool passes_barrier;
} place;

#define KERNEL static
#define DEVICE static inline
#define SHARED static
#define BATCH_INDEX place.batch
#define TILE_INDEX place.tile
#define THREAD_INDEX place.thread
#define BARRIER()                                                                                          \
    if (!place.passes_barrier)                                                                             \
    return
#define LOAD(quad) (*aligned(quad))
#define LOAD_U16(half) (*(half))
#define LOAD_U32(word) (*(word))
#define ADD(counter, amount) __sync_fetch_and_add(counter, amount)

// A device faults on a misaligned load.
#define aligned(quad) ((size_t)(quad) % 16 == 0 ? (quad) : (abort(), (quad)))

#include "../../kernels/search.cu"

typedef struct {
    u32 tile_count, batch_count;
    const u32 *tables;
    BatchHeader *batches;
} Launch;

static void run_block(Launch launch) {
    memset(hot, POISON, sizeof hot);
    for (int pass = 0; pass < 2; pass++) {
        place.passes_barrier = pass;
        for (place.thread = THREADS; place.thread-- > 0;)
            search(launch.tables, launch.batches);
    }
}

// Backwards, because a device promises no order.
static void run_kernel(Launch launch) {
    for (place.batch = launch.batch_count; place.batch-- > 0;) {
        BatchHeader *batch = &launch.batches[place.batch];
        allocation_of(ON_DEVICE, batch->input, (batch->first_tile + batch->tile_count) * sizeof(Quad));
        allocation_of(ON_DEVICE, batch->matches, batch->capacity * sizeof(Match));
        for (place.tile = launch.tile_count; place.tile-- > 0;)
            run_block(launch);
        batch->match_count -= batch->match_count > 0 && getenv("NIDSD_STAND_IN_CORRUPT");
    }
}
