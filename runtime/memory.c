#include "runtime/memory.h"

#include "runtime/arch/x86_64/syscall.h"

#include <sys/mman.h>

/* Regions double in size, so that few mappings hold any number of tasks. */
enum { FIRST_REGION_PAGES = 512, LARGEST_REGION_PAGES = 16384, SLAB_PAGES = 8 };

struct region {
    struct region *older;
    size_t size, used;
};

static struct {
    struct lock lock;
    struct region *newest;
} memory;

static struct region *add_region(size_t needed)
{
    size_t size = memory.newest ? 2 * memory.newest->size : FIRST_REGION_PAGES * PAGE_BYTES;
    size = GREATER(LESSER(size, LARGEST_REGION_PAGES * PAGE_BYTES), needed + PAGE_BYTES);
    long start =
        sys(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
    if (sys_failed(start))
        return NULL;
    sys(madvise, start, size, MADV_DONTFORK);
    sys(madvise, start, size, MADV_NOHUGEPAGE);
    struct region *region = (struct region *)start;
    *region = (struct region){memory.newest, size, PAGE_BYTES};
    return memory.newest = region;
}

void *memory_take(size_t size)
{
    size = ROUND_UP(size, PAGE_BYTES);
    lock_acquire(&memory.lock);
    struct region *region = memory.newest;
    if (!region || region->size - region->used < size)
        region = add_region(size);
    char *start = NULL;
    if (region) {
        start = (char *)region + region->used;
        region->used += size;
    }
    lock_release(&memory.lock);
    return start;
}

void memory_discard(void *start, size_t size)
{
    uintptr_t from = ROUND_UP((uintptr_t)start, PAGE_BYTES), to = ((uintptr_t)start + size) & -PAGE_BYTES;
    if (from < to)
        sys(madvise, from, to - from, MADV_DONTNEED);
}

void memory_release_all(void)
{
    while (memory.newest) {
        struct region *region = memory.newest;
        memory.newest = region->older;
        sys(munmap, region, region->size);
    }
}

void memory_forget_all(void)
{
    memory = (typeof(memory)){0};
}

void *slab_take(struct slab *slab, size_t size)
{
    lock_acquire(&slab->lock);
    void *object = slab->free;
    if (object) {
        slab->free = *(void **)object;
    } else {
        if ((size_t)(slab->end - slab->fresh) < size) {
            slab->fresh = memory_take(SLAB_PAGES * PAGE_BYTES);
            slab->end = slab->fresh ? slab->fresh + SLAB_PAGES * PAGE_BYTES : NULL;
        }
        object = slab->fresh;
        if (object)
            slab->fresh += size;
    }
    lock_release(&slab->lock);
    return object;
}

void slab_give(struct slab *slab, void *object)
{
    lock_acquire(&slab->lock);
    *(void **)object = slab->free;
    slab->free = object;
    lock_release(&slab->lock);
}
