// Queues of work that run only when waited for.

typedef struct {
    u32 thread_count;
    const u32 *tables;
    const TextBlock *text;
    const Chunk *chunks;
    u32 chunk_count;
    u64 *results;
    u64 capacity;
} Launch;

typedef struct Work {
    struct Work *next;
    enum { FILL, UPLOAD, DOWNLOAD, LAUNCH } kind;
    void *target;
    const void *source;
    size_t size;
    u8 value;
    // An upload's source as it was when queued.
    void *snapshot;
    Launch launch;
    Allocation *uses[4];
    int use_count;
} Work;

typedef struct Stream {
    struct Stream *next;
    Work *queue;
} Stream;

static Stream *streams;

static Stream *create_stream(void) {
    Stream *stream = malloc(sizeof *stream);
    *stream = (Stream){streams, NULL};
    return streams = stream;
}

static Stream **link_to(Stream *stream) {
    Stream **link = &streams;
    while (*link && *link != stream)
        link = &(*link)->next;
    REQUIRE(*link, "no such stream");
    return link;
}

static void destroy_stream(Stream *stream) {
    *link_to(stream) = stream->next;
    REQUIRE(!stream->queue, "the stream has work that nobody waited for");
    free(stream);
}

static Work *enqueue(Stream *stream, Work work) {
    Work **link = &(*link_to(stream))->queue;
    while (*link)
        link = &(*link)->next;
    *link = malloc(sizeof work);
    **link = work;
    return *link;
}

static void use(Work *work, Place place, const void *pointer, size_t size) {
    Allocation *allocation = allocation_of(place, pointer, size);
    allocation->pending_uses++;
    work->uses[work->use_count++] = allocation;
}

static void run_kernel(Launch launch) {
    for (u32 index = 0; index < launch.chunk_count; index++)
        allocation_of(ON_DEVICE, launch.text, round_up(launch.chunks[index].end, sizeof(TextBlock)));
    // Backwards, because a device promises no order.
    for (host_thread_index = launch.thread_count; host_thread_index-- > 0;)
        search(launch.tables, launch.text, launch.chunks, launch.chunk_count, launch.results, launch.capacity);
}

static void run(const Work *work) {
    if (work->kind == UPLOAD)
        REQUIRE(memcmp(work->snapshot, work->source, work->size) == 0, "a buffer changed before its upload");
    if (work->kind == FILL)
        memset(work->target, work->value, work->size);
    else if (work->kind == LAUNCH)
        run_kernel(work->launch);
    else
        memcpy(work->target, work->source, work->size);
}

static void drain(Stream *stream, bool run_work) {
    link_to(stream);
    for (Work *work; (work = stream->queue); free(work)) {
        stream->queue = work->next;
        if (run_work)
            run(work);
        while (work->use_count > 0)
            work->uses[--work->use_count]->pending_uses--;
        free(work->snapshot);
    }
}
