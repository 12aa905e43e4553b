// A libcuda.so.1 for tests, which runs the real kernel source on the host.
//
// A stream's work is put off until the stream is waited for, so a missing wait shows. Misuse that a real
// driver would let pass, or punish only sometimes, aborts with a message.
//
//   NIDSD_STAND_IN_DEVICES=2               the number of devices, 1 unless set
//   NIDSD_STAND_IN_MEMORY=1000000          the bytes of memory on each
//   NIDSD_STAND_IN_FAIL=cuLaunchKernel:3   the third call of that function fails
//   NIDSD_STAND_IN_CORRUPT=1               the kernel silently loses a match of each batch
//   NIDSD_STAND_IN_LOG=path                each launch appends its device, batches and busy streams
//   NIDSD_STAND_IN_HOLD=path               no stream is ready while this file exists

#define _GNU_SOURCE
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition, message)                                                                        \
    do {                                                                                                   \
        if (!(condition)) {                                                                                \
            fprintf(stderr, "stand-in driver: %s: %s\n", __func__, message);                               \
            abort();                                                                                       \
        }                                                                                                  \
    } while (0)

enum { MOST_DEVICES = 8, POISON = 0xa5 };

// A device and its one context.
typedef struct {
    int users;
    // Allocations, streams and modules.
    int objects;
    size_t memory_used;
} Context;

static Context contexts[MOST_DEVICES];
static __thread Context *current;
static bool has_failed;

#include "memory.h"
#include "kernel.h"
#include "streams.h"

enum { SUCCESS = 0, OUT_OF_MEMORY = 2, NO_DEVICE = 100, INVALID_DEVICE = 101, INVALID_CONTEXT = 201 };
enum { NOT_FOUND = 500, NOT_READY = 600 };

// A code that no driver has yet, as newer drivers return codes that the bindings lack.
enum { INJECTED_FAILURE = 998 };

typedef struct {
    Context *context;
    bool has_kernel;
} Module;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int device_count;

static long setting(const char *name, long usual) {
    return getenv(name) ? atol(getenv(name)) : usual;
}

static bool should_fail(const char *function) {
    static long calls;
    const char *choice = getenv("NIDSD_STAND_IN_FAIL");
    size_t len = strlen(function);
    if (!choice || strncmp(choice, function, len) != 0 || choice[len] != ':')
        return false;
    bool fail = ++calls == atol(choice + len + 1);
    if (fail)
        fprintf(stderr, "stand-in driver: failing %s\n", choice);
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
    REQUIRE(device_count > 0, "cuInit was not called");                                                    \
    if (should_fail(__func__))                                                                             \
    return INJECTED_FAILURE

// Cleaning up after a failure may rightly go on without a context.
#define ENTER_CONTEXT()                                                                                    \
    ENTER();                                                                                               \
    REQUIRE((current && current->users) || has_failed, "this thread has no current context");              \
    if (!current)                                                                                          \
    return INVALID_CONTEXT

int cuInit(unsigned flags) {
    LOCK();
    REQUIRE(flags == 0, "flags must be 0");
    if (should_fail(__func__))
        return INJECTED_FAILURE;
    device_count = setting("NIDSD_STAND_IN_DEVICES", 1);
    REQUIRE(device_count <= MOST_DEVICES, "too many devices");
    return device_count > 0 ? SUCCESS : NO_DEVICE;
}

int cuDeviceGetCount(int *count) {
    ENTER();
    *count = device_count;
    return SUCCESS;
}

int cuDeviceGet(int *device, int ordinal) {
    ENTER();
    *device = ordinal;
    return ordinal < device_count ? SUCCESS : INVALID_DEVICE;
}

int cuDeviceGetName(char *name, int len, int device) {
    ENTER();
    snprintf(name, len, "Stand-in device %d", device);
    return SUCCESS;
}

int cuDeviceGetPCIBusId(char *address, int len, int device) {
    ENTER();
    snprintf(address, len, "FFFF:%02X:00.0", device);
    return SUCCESS;
}

int cuDevicePrimaryCtxRetain(Context **context, int device) {
    ENTER();
    REQUIRE(device < device_count, "no such device");
    *context = &contexts[device];
    contexts[device].users++;
    return SUCCESS;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    ENTER();
    Context *context = &contexts[device];
    REQUIRE(device < device_count && context->users > 0, "the context is not retained");
    REQUIRE(--context->users || !context->objects || has_failed, "something leaked");
    return SUCCESS;
}

int cuCtxSetCurrent(Context *context) {
    ENTER();
    REQUIRE(context >= contexts && context < contexts + device_count && context->users > 0, "no such context");
    current = context;
    return SUCCESS;
}

int cuModuleLoadDataEx(Module **module, const char *ptx, unsigned option_count, void *options, void *values) {
    ENTER_CONTEXT();
    (void)option_count, (void)options, (void)values;
    *module = malloc(sizeof **module);
    **module = (Module){current, strstr(ptx, ".entry search(") != NULL};
    current->objects++;
    return SUCCESS;
}

int cuModuleGetFunction(Module **function, Module *module, const char *name) {
    ENTER_CONTEXT();
    *function = module;
    return strcmp(name, "search") == 0 && module->has_kernel ? SUCCESS : NOT_FOUND;
}

int cuModuleUnload(Module *module) {
    ENTER_CONTEXT();
    REQUIRE(module->context == current || has_failed, "another context's module");
    module->context->objects--;
    module->context = NULL;
    free(module);
    return SUCCESS;
}

int cuMemAlloc_v2(void **pointer, size_t size) {
    ENTER_CONTEXT();
    if (current->memory_used + size > (size_t)setting("NIDSD_STAND_IN_MEMORY", -1))
        return OUT_OF_MEMORY;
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

// As on a real device, a failed wait means that the work was lost.
static int finish(Stream *stream, const char *function) {
    REQUIRE(current || has_failed, "this thread has no current context");
    bool fail = should_fail(function);
    drain(stream, !fail);
    return fail ? INJECTED_FAILURE : SUCCESS;
}

int cuStreamSynchronize(Stream *stream) {
    LOCK();
    return finish(stream, __func__);
}

// No work is done by the first time that it is asked about.
int cuStreamQuery(Stream *stream) {
    LOCK();
    const char *hold = getenv("NIDSD_STAND_IN_HOLD");
    bool is_ready = !(*link_to(stream))->queue || (stream->was_asked && !(hold && access(hold, F_OK) == 0));
    stream->was_asked = !is_ready;
    return is_ready ? finish(stream, __func__) : NOT_READY;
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
    // An upload that is still queued may read it first.
    if (allocation_of(PINNED, target, size)->pending_uses == 1)
        memset(target, POISON, size);
    return SUCCESS;
}

int cuLaunchKernel(Module *function, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x, u32 block_y, u32 block_z,
                   u32 shared_bytes, Stream *stream, void **arguments, void **extra) {
    ENTER_CONTEXT();
    REQUIRE(function->context == current, "another context's function");
    REQUIRE(grid_x > 0 && grid_y > 0 && grid_y < 65536 && block_x == THREADS, "a bad launch size");
    REQUIRE(grid_z * block_y * block_z == 1 && !shared_bytes && !extra, "not supported");
    Launch launch = {grid_x, grid_y, *(void **)arguments[0], *(void **)arguments[1]};
    Work *work = enqueue(stream, (Work){.kind = LAUNCH, .launch = launch});
    use(work, ON_DEVICE, launch.tables, sizeof(Automaton));
    use(work, ON_DEVICE, launch.batches, grid_y * sizeof(BatchHeader));

    const char *path = getenv("NIDSD_STAND_IN_LOG");
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "device %d, %u batches, %d streams\n", (int)(current - contexts), grid_y, busy_streams());
        fclose(log);
    }
    return SUCCESS;
}
