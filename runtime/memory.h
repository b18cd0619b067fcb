/* The runtime's memory. It lives until the runtime stops, and a forked child inherits none of it. */
#pragma once

#include "runtime/lock.h"

/* Zeroed and page-aligned; NULL if the system has no more. */
void *memory_take(size_t size);

/* Gives the whole pages of a range back to the system. They read as zero afterwards. */
void memory_discard(void *start, size_t size);

void memory_release_all(void);
void memory_forget_all(void);

/* Objects of one size. Memory keeps its type: a stale pointer finds a free or a reused object, and freeing
 * overwrites only the first word. */
struct slab {
    struct lock lock;
    void *free;
    char *fresh, *end;
};

/* Zeroed on its first use only. */
void *slab_take(struct slab *slab, size_t size);
void slab_give(struct slab *slab, void *object);
