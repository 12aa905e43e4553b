// A libcuda.so.1 for tests, which runs the real kernel source on the host.
//
// A stream's work is put off until the stream is waited for, so a missing wait shows. Misuse that a real
// driver would let pass, or punish only sometimes, aborts with a message.
//
//   NIDSD_STAND_IN_DEVICES=0               no device
//   NIDSD_STAND_IN_FAIL=cuLaunchKernel:3   the third call of that function fails

#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../kernels/search.cu"

#define REQUIRE(condition, message)                                                                        \
    do {                                                                                                   \
        if (!(condition)) {                                                                                \
            fprintf(stderr, "stand-in driver: %s: %s\n", __func__, message);                               \
            abort();                                                                                       \
        }                                                                                                  \
    } while (0)

#include "memory.h"
#include "streams.h"

enum { SUCCESS = 0, NO_DEVICE = 100, INVALID_DEVICE = 101, INVALID_CONTEXT = 201, NOT_FOUND = 500 };

// A code that no driver has yet, as newer drivers return codes that the bindings lack.
enum { INJECTED_FAILURE = 998 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool initialised, has_failed;
static int context_users, module_count;
static __thread void *current_context;

static bool should_fail(const char *function) {
    static long calls;
    const char *setting = getenv("NIDSD_STAND_IN_FAIL");
    size_t len = strlen(function);
    if (!setting || strncmp(setting, function, len) != 0 || setting[len] != ':')
        return false;
    bool fail = ++calls == atol(setting + len + 1);
    has_failed |= fail;
    return fail;
}

static void unlock(int *unused) {
    (void)unused;
    pthread_mutex_unlock(&lock);
}

#define LOCK() __attribute__((cleanup(unlock))) int guard = pthread_mutex_lock(&lock)

#define ENTER()                                                                                            \
    LOCK();                                                                                                \
    REQUIRE(initialised, "cuInit was not called");                                                         \
    if (should_fail(__func__))                                                                             \
    return INJECTED_FAILURE

// Cleaning up after a failure may rightly go on without a context.
#define ENTER_CONTEXT()                                                                                    \
    ENTER();                                                                                               \
    REQUIRE((current_context && context_users) || has_failed, "this thread has no current context");       \
    if (!current_context)                                                                                  \
    return INVALID_CONTEXT

int cuInit(unsigned flags) {
    LOCK();
    REQUIRE(flags == 0, "flags must be 0");
    if (should_fail(__func__))
        return INJECTED_FAILURE;
    const char *devices = getenv("NIDSD_STAND_IN_DEVICES");
    initialised = !devices || atoi(devices) > 0;
    return initialised ? SUCCESS : NO_DEVICE;
}

int cuDeviceGet(int *device, int ordinal) {
    ENTER();
    *device = ordinal;
    return ordinal == 0 ? SUCCESS : INVALID_DEVICE;
}

int cuDeviceGetName(char *name, int len, int device) {
    ENTER();
    snprintf(name, len, "Stand-in device %d", device);
    return SUCCESS;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
    ENTER();
    REQUIRE(device == 0, "no such device");
    context_users++;
    *context = &context_users;
    return SUCCESS;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    ENTER();
    REQUIRE(device == 0 && context_users > 0, "the context is not retained");
    context_users--;
    REQUIRE(context_users || has_failed || !(allocations || streams || module_count), "something leaked");
    return SUCCESS;
}

int cuCtxSetCurrent(void *context) {
    ENTER();
    REQUIRE(context == &context_users && context_users > 0, "no such context");
    current_context = context;
    return SUCCESS;
}

int cuModuleLoadDataEx(char **module, const char *ptx, unsigned option_count, void *options, void *values) {
    ENTER_CONTEXT();
    (void)option_count, (void)options, (void)values;
    *module = strdup(ptx);
    module_count++;
    return SUCCESS;
}

int cuModuleGetFunction(void **function, const char *module, const char *name) {
    ENTER_CONTEXT();
    *function = (void *)search;
    return strcmp(name, "search") == 0 && strstr(module, ".entry search(") ? SUCCESS : NOT_FOUND;
}

int cuModuleUnload(char *module) {
    ENTER_CONTEXT();
    free(module);
    module_count--;
    return SUCCESS;
}

int cuMemAlloc_v2(void **pointer, size_t size) {
    ENTER_CONTEXT();
    *pointer = allocate(ON_DEVICE, size);
    return SUCCESS;
}

int cuMemAllocHost_v2(void **pointer, size_t size) {
    ENTER_CONTEXT();
    *pointer = allocate(PINNED, size);
    return SUCCESS;
}

int cuMemFree_v2(void *pointer) {
    ENTER_CONTEXT();
    release(ON_DEVICE, pointer);
    return SUCCESS;
}

int cuMemFreeHost(void *pointer) {
    ENTER_CONTEXT();
    release(PINNED, pointer);
    return SUCCESS;
}

int cuMemcpyHtoD_v2(void *target, const void *source, size_t size) {
    ENTER_CONTEXT();
    REQUIRE(allocation_of(ON_DEVICE, target, size)->pending_uses == 0, "queued work uses the target");
    memcpy(target, source, size);
    return SUCCESS;
}

int cuStreamCreateWithPriority(Stream **stream, unsigned flags, int priority) {
    ENTER_CONTEXT();
    (void)flags, (void)priority;
    *stream = create_stream();
    return SUCCESS;
}

int cuStreamDestroy_v2(Stream *stream) {
    ENTER_CONTEXT();
    destroy_stream(stream);
    return SUCCESS;
}

int cuStreamSynchronize(Stream *stream) {
    LOCK();
    REQUIRE(current_context || has_failed, "this thread has no current context");
    // As on a real device, a failed wait means that the work was lost.
    bool fail = should_fail(__func__);
    drain(stream, !fail);
    return fail ? INJECTED_FAILURE : SUCCESS;
}

int cuMemsetD8Async(void *target, u8 value, size_t size, Stream *stream) {
    ENTER_CONTEXT();
    Work *work = enqueue(stream, (Work){.kind = FILL, .target = target, .value = value, .size = size});
    use(work, ON_DEVICE, target, size);
    return SUCCESS;
}

int cuMemcpyHtoDAsync_v2(void *target, const void *source, size_t size, Stream *stream) {
    ENTER_CONTEXT();
    Work *work = enqueue(stream, (Work){.kind = UPLOAD, .target = target, .source = source, .size = size});
    use(work, ON_DEVICE, target, size);
    use(work, PINNED, source, size);
    work->snapshot = memcpy(malloc(size), source, size);
    return SUCCESS;
}

int cuMemcpyDtoHAsync_v2(void *target, const void *source, size_t size, Stream *stream) {
    ENTER_CONTEXT();
    Work *work = enqueue(stream, (Work){.kind = DOWNLOAD, .target = target, .source = source, .size = size});
    use(work, PINNED, target, size);
    use(work, ON_DEVICE, source, size);
    memset(target, POISON, size);
    return SUCCESS;
}

int cuLaunchKernel(void *function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x, u32 block_y, u32 block_z,
                   u32 shared_bytes, Stream *stream, void **arguments, void **extra) {
    ENTER_CONTEXT();
    REQUIRE(function == (void *)search && module_count > 0, "no such function");
    REQUIRE(grid_x > 0 && block_x > 0 && block_x <= 1024, "a bad launch size");
    REQUIRE(grid_y * grid_z * block_y * block_z == 1 && !shared_bytes && !extra, "not supported");
    Launch launch = {
        .thread_count = grid_x * block_x,
        .tables = *(void **)arguments[0],
        .text = *(void **)arguments[1],
        .chunks = *(void **)arguments[2],
        .chunk_count = *(u32 *)arguments[3],
        .results = *(void **)arguments[4],
        .capacity = *(u64 *)arguments[5],
    };
    Work *work = enqueue(stream, (Work){.kind = LAUNCH, .launch = launch});
    use(work, ON_DEVICE, launch.tables, sizeof(Automaton));
    use(work, ON_DEVICE, launch.text, sizeof(TextBlock));
    use(work, ON_DEVICE, launch.chunks, launch.chunk_count * sizeof(Chunk));
    use(work, ON_DEVICE, launch.results, sizeof(u64) + launch.capacity * sizeof(Match));
    return SUCCESS;
}
