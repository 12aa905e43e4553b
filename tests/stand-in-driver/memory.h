// Allocations that start out as garbage and end at an unmapped page, so that a stray access faults.

#include <sys/mman.h>

enum { ALIGNMENT = 16 };

typedef enum { ON_DEVICE, PINNED } Place;

typedef struct Allocation {
    struct Allocation *next;
    Place place;
    Context *context;
    char *start, *mapping;
    size_t size, mapping_size;
    // The pieces of queued work that refer to it.
    int pending_uses;
} Allocation;

static Allocation *allocations;

static size_t round_up(size_t size, size_t unit) {
    return (size + unit - 1) / unit * unit;
}

static void *allocate(Place place, size_t size) {
    size_t page = sysconf(_SC_PAGESIZE), usable = round_up(size, page), mapping_size = usable + 2 * page;
    char *mapping = mmap(NULL, mapping_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(size > 0 && mapping != MAP_FAILED, "a bad size");
    REQUIRE(mprotect(mapping + page, usable, PROT_READ | PROT_WRITE) == 0, "out of memory");
    memset(mapping + page, POISON, usable);

    char *start = mapping + page + usable - round_up(size, ALIGNMENT);
    Allocation *allocation = malloc(sizeof *allocation);
    *allocation = (Allocation){allocations, place, current, start, mapping, size, mapping_size, 0};
    allocations = allocation;
    current->objects++;
    current->memory_used += place == ON_DEVICE ? size : 0;
    return start;
}

static Allocation *allocation_of(Place place, const void *pointer, size_t size) {
    for (Allocation *allocation = allocations; allocation; allocation = allocation->next) {
        size_t offset = (size_t)pointer - (size_t)allocation->start;
        if (allocation->place == place && offset < allocation->size && size <= allocation->size - offset) {
            REQUIRE(allocation->context == current || has_failed, "another context's memory");
            return allocation;
        }
    }
    REQUIRE(false, place == PINNED ? "not within pinned memory" : "not within device memory");
}

static void release(Place place, void *pointer) {
    Allocation *allocation = allocation_of(place, pointer, 0), **link = &allocations;
    REQUIRE(allocation->start == pointer, "not the start of an allocation");
    REQUIRE(allocation->pending_uses == 0, "queued work uses this memory");
    while (*link != allocation)
        link = &(*link)->next;
    *link = allocation->next;
    allocation->context->objects--;
    allocation->context->memory_used -= place == ON_DEVICE ? allocation->size : 0;
    munmap(allocation->mapping, allocation->mapping_size);
    free(allocation);
}
