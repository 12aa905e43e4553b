// Aho-Corasick search of a batch, one thread for each chunk of a range.
//
// `cargo xtask generate` makes search.ptx from this file.
//
// It is also plain C, which tests/stand-in-driver runs on the host.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#ifdef __CUDA__
#define KERNEL extern "C" __attribute__((global))
#define DEVICE static __attribute__((device, always_inline)) inline
#define THREAD_INDEX (__nvvm_read_ptx_sreg_ctaid_x() * __nvvm_read_ptx_sreg_ntid_x() + __nvvm_read_ptx_sreg_tid_x())
#define TAKE_NEXT(counter) ((u64)__nvvm_atom_add_gen_ll((long long *)(counter), 1))
#else
static u32 host_thread_index;
#define KERNEL static
#define DEVICE static inline
#define THREAD_INDEX host_thread_index
#define TAKE_NEXT(counter) ((*(counter))++)
#endif

#define NO_PATTERN 0xffffffffu

// The tables start with one of these for each group. They mirror nidsd_automaton::Automaton, with its
// arrays as offsets in words. crates/nidsd-cuda/src/tables.rs writes them.
typedef struct {
    u32 class_count, dense_count, narrow, first_match_state, match_state_count;
    u32 classes, transitions, bands, first_pattern, next_pattern;
} Automaton;

typedef struct {
    u32 start, fail;
    u16 first_class, len;
} Band;

// Offsets are into the packed text. The bytes from `lead_in` to `start` only set the state: matches that
// end there belong to the chunk before. crates/nidsd-cuda/src/packing.rs writes these.
typedef struct {
    u32 search, group, range_start, lead_in, start, end;
} Chunk;

typedef struct {
    u32 search, pattern, end;
} Match;

// The text is padded to a whole number of these, so that every load is 16 bytes wide.
typedef struct __attribute__((aligned(16))) {
    u64 low, high;
} TextBlock;

DEVICE u32 cell(const u32 *tables, const Automaton *automaton, u32 index) {
    const u32 *cells = tables + automaton->transitions;
    return automaton->narrow ? ((const u16 *)cells)[index] : cells[index];
}

DEVICE u32 next_state(const u32 *tables, const Automaton *automaton, u32 state, u8 byte) {
    u32 byte_class = ((const u8 *)(tables + automaton->classes))[byte];
    while (state >= automaton->dense_count) {
        Band band = ((const Band *)(tables + automaton->bands))[state - automaton->dense_count];
        u32 column = byte_class - band.first_class;
        u32 next = column < band.len ? cell(tables, automaton, band.start + column) : 0;
        if (next != 0)
            return next;
        state = band.fail;
    }
    return cell(tables, automaton, state * automaton->class_count + byte_class);
}

// `results` is a count and then room for `capacity` matches. Those that don't fit are still counted, so
// the host can make room and launch again.
KERNEL void search(const u32 *__restrict__ tables, const TextBlock *__restrict__ text,
                   const Chunk *__restrict__ chunks, u32 chunk_count, u64 *__restrict__ results, u64 capacity) {
    u32 index = THREAD_INDEX;
    if (index >= chunk_count)
        return;
    Chunk chunk = chunks[index];
    Automaton automaton = ((const Automaton *)tables)[chunk.group];
    Match *matches = (Match *)(results + 1);

    u32 state = 0;
    TextBlock block = {0, 0};
    for (u32 at = chunk.lead_in; at < chunk.end; at++) {
        if (at % 16 == 0 || at == chunk.lead_in)
            block = text[at / 16];
        state = next_state(tables, &automaton, state, (u8)((at & 8 ? block.high : block.low) >> at % 8 * 8));

        u32 match_state = state - automaton.first_match_state;
        if (match_state >= automaton.match_state_count || at < chunk.start)
            continue;
        u32 pattern = tables[automaton.first_pattern + match_state];
        for (; pattern != NO_PATTERN; pattern = tables[automaton.next_pattern + pattern]) {
            Match match = {chunk.search, pattern, at + 1 - chunk.range_start};
            u64 slot = TAKE_NEXT(results);
            if (slot < capacity)
                matches[slot] = match;
        }
    }
}
