// Aho-Corasick search of several workers' batches in one launch.
//
// A row of the grid takes one packed batch. A block takes a tile: up to THREADS chunks of
// one group, so that they can share its hottest rows. A thread takes a chunk.
//
// `cargo xtask generate` makes search.ptx from this file. It is also plain C, which tests/stand-in-driver runs
// on the host. crates/nidsd-cuda/src/kernel.rs mirrors its constants and structures.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#ifdef __CUDA__
typedef u32 Quad __attribute__((ext_vector_type(4)));
#define KERNEL extern "C" __attribute__((global, launch_bounds(THREADS)))
#define DEVICE static __attribute__((device, always_inline)) inline
#define SHARED static __attribute__((shared))
#define BATCH_INDEX __nvvm_read_ptx_sreg_ctaid_y()
#define TILE_INDEX __nvvm_read_ptx_sreg_ctaid_x()
#define THREAD_INDEX __nvvm_read_ptx_sreg_tid_x()
#define BARRIER() __syncthreads()
// These go through the read-only cache.
#define LOAD(quad) __nvvm_ldg_ui4(quad)
#define LOAD_U16(half) __nvvm_ldg_us(half)
#define LOAD_U32(word) __nvvm_ldg_ui(word)
#define ADD(counter, amount) ((u64)__nvvm_atom_add_gen_ll((long long *)(counter), amount))
#else
// The stand-in defines the macros.
typedef u32 Quad __attribute__((vector_size(16)));
#endif

#define THREADS 256
#define SHARED_QUADS 2048
#define CLASS_QUADS 16
#define NO_PATTERN 0xffffffffu
#define IS_GUARDED 0x80000000u

// The guard steps that one thread may take. A walk is serial, so this bounds both a launch's time and what
// hostile input can cost. When they run out, matches are kept.
#define GUARD_STEPS 8192

enum { REJECT, ACCEPT, START };

// The tables start with one of these for each group. It is nidsd_automaton's Automaton, with its arrays as
// offsets in words. The transitions directly follow the classes.
typedef struct {
    u32 class_count, dense_count, narrow, first_match_state, match_state_count, lead_in, chunk_len;
    u32 classes, bands, first_pattern, next_pattern;
    // For each pattern, 0 or the offset of a list of offsets of Guards, which ends in a 0. It may be 0 itself.
    u32 guard_lists;
} Automaton;

typedef struct {
    u32 start, fail;
    u16 first_class, len;
} Band;

typedef struct {
    u32 columns;
    u8 classes[256];
    u16 transitions[];
} Guard;

typedef struct {
    u32 search, pattern, end;
} Match;

// The input is the text, then the chunks, then the tiles, all read a Quad at a time. Matches past the capacity
// are still counted, so the host can make room and launch again.
typedef struct {
    const Quad *input;
    Match *matches;
    u32 first_tile, tile_count;
    u64 capacity, match_count, dropped_count;
} BatchHeader;

typedef struct {
    u32 group, first_chunk, chunk_count, shared_quads;
} Tile;

// The thread reports the matches whose last byte is at or after `start`, up to the next chunk.
typedef struct {
    u32 search, range_start, range_end, start;
} Chunk;

// A copy of the start of a group's classes and transitions. The shallowest states, where walks spend most of
// their time, come first.
SHARED Quad hot[SHARED_QUADS];

typedef struct {
    const u32 *tables;
    Automaton automaton;
    u32 hot_cells;
    BatchHeader *batch;
    const Quad *text;
    Chunk chunk;
    // The pattern that was judged last, since it tends to repeat.
    u32 judged_pattern, is_kept;
    u32 guard_steps, dropped_count;
} Walk;

// Sixteen bytes of text, from which bytes are taken without indexing, to stay in registers.
typedef struct {
    u64 low, high;
} Window;

DEVICE Window window_at(const Quad *text, u32 at) {
    Quad quad = LOAD(text + at / 16);
    Window window = {(u64)quad[1] << 32 | quad[0], (u64)quad[3] << 32 | quad[2]};
    return window;
}

DEVICE u8 byte_at(Window window, u32 at) {
    return (u8)((at & 8 ? window.high : window.low) >> at % 8 * 8);
}

DEVICE u32 cell(const Walk *walk, u32 narrow, u32 index) {
    const Quad *cold = (const Quad *)(walk->tables + walk->automaton.classes) + CLASS_QUADS;
    if (index < walk->hot_cells)
        return narrow ? ((const u16 *)(hot + CLASS_QUADS))[index] : ((const u32 *)(hot + CLASS_QUADS))[index];
    return narrow ? LOAD_U16((const u16 *)cold + index) : LOAD_U32((const u32 *)cold + index);
}

DEVICE u32 next_state(const Walk *walk, u32 narrow, u32 state, u8 byte) {
    const Automaton *automaton = &walk->automaton;
    u32 byte_class = ((const u8 *)hot)[byte];
    while (state >= automaton->dense_count) {
        Band band = ((const Band *)(walk->tables + automaton->bands))[state - automaton->dense_count];
        u32 column = byte_class - band.first_class;
        u32 next = column < band.len ? cell(walk, narrow, band.start + column) : 0;
        if (next != 0)
            return next;
        state = band.fail;
    }
    return cell(walk, narrow, state * automaton->class_count + byte_class);
}

DEVICE u32 may_accept(Walk *walk, const Guard *guard) {
    u32 state = START, columns = guard->columns, at = walk->chunk.range_start;
    Window window = window_at(walk->text, at);
    while (at < walk->chunk.range_end) {
        if (walk->guard_steps == 0)
            return 1;
        walk->guard_steps--;
        state = guard->transitions[(state - START) * columns + guard->classes[byte_at(window, at)]];
        if (state < START)
            return state == ACCEPT;
        if (++at % 16 == 0)
            window = window_at(walk->text, at);
    }
    return guard->transitions[(state - START) * columns + columns - 1] == ACCEPT;
}

DEVICE u32 is_kept(Walk *walk, u32 pattern) {
    if (!(walk->chunk.search & IS_GUARDED) || walk->automaton.guard_lists == 0)
        return 1;
    u32 list = walk->tables[walk->automaton.guard_lists + pattern];
    if (list == 0)
        return 1;
    if (pattern != walk->judged_pattern) {
        walk->judged_pattern = pattern;
        walk->is_kept = 0;
        for (; walk->tables[list] != 0 && !walk->is_kept; list++)
            walk->is_kept = may_accept(walk, (const Guard *)(walk->tables + walk->tables[list]));
    }
    return walk->is_kept;
}

DEVICE void report(Walk *walk, u32 pattern, u32 end) {
    for (; pattern != NO_PATTERN; pattern = walk->tables[walk->automaton.next_pattern + pattern]) {
        if (!is_kept(walk, pattern)) {
            walk->dropped_count++;
            continue;
        }
        Match match = {walk->chunk.search & ~IS_GUARDED, pattern, end - walk->chunk.range_start};
        u64 slot = ADD(&walk->batch->match_count, 1);
        if (slot < walk->batch->capacity)
            walk->batch->matches[slot] = match;
    }
}

// The lead-in only sets the state: matches that end there belong to the chunk before.
DEVICE void walk_chunk(Walk *walk, u32 narrow) {
    const Automaton *automaton = &walk->automaton;
    Chunk chunk = walk->chunk;
    u32 before = chunk.start - chunk.range_start, after = chunk.range_end - chunk.start;
    u32 at = chunk.start - (before < automaton->lead_in ? before : automaton->lead_in);
    u32 end = chunk.start + (after < automaton->chunk_len ? after : automaton->chunk_len);

    u32 state = 0;
    Window coming = window_at(walk->text, at);
    while (at < end) {
        // Loading one ahead hides the wait. The chunks follow the text, so that is never out of bounds.
        Window window = coming;
        coming = window_at(walk->text, at + 16);
        do {
            state = next_state(walk, narrow, state, byte_at(window, at++));
            u32 match_state = state - automaton->first_match_state;
            if (match_state < automaton->match_state_count && at > chunk.start)
                report(walk, walk->tables[automaton->first_pattern + match_state], at);
        } while (at % 16 != 0 && at < end);
    }
}

KERNEL void search(const u32 *__restrict__ tables, BatchHeader *__restrict__ batches) {
    BatchHeader *batch = batches + BATCH_INDEX;
    if (TILE_INDEX >= batch->tile_count)
        return;
    const Quad *input = batch->input;
    Quad words = LOAD(input + batch->first_tile + TILE_INDEX);
    Tile tile = {words[0], words[1], words[2], words[3]};
    Automaton automaton = ((const Automaton *)tables)[tile.group];

    for (u32 at = THREAD_INDEX; at < tile.shared_quads; at += THREADS)
        hot[at] = LOAD((const Quad *)(tables + automaton.classes) + at);
    BARRIER();
    if (THREAD_INDEX >= tile.chunk_count)
        return;

    words = LOAD(input + tile.first_chunk + THREAD_INDEX);
    Chunk chunk = {words[0], words[1], words[2], words[3]};
    u32 hot_cells = (tile.shared_quads - CLASS_QUADS) * (automaton.narrow ? 8 : 4);
    Walk walk = {tables, automaton, hot_cells, batch, input, chunk, NO_PATTERN, 0, GUARD_STEPS, 0};
    // Two copies of the loop, so that neither tests the width.
    if (automaton.narrow)
        walk_chunk(&walk, 1);
    else
        walk_chunk(&walk, 0);
    if (walk.dropped_count != 0)
        (void)ADD(&batch->dropped_count, walk.dropped_count);
}
