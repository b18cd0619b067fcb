#include "runtime/task.h"

#include "runtime/memory.h"

enum { CACHE_MOST = 128, CACHE_BATCH = 32 };

enum { MOST_CHUNKS = TASK_MOST_SLOTS / TASK_CHUNK_SLOTS };

struct chunk_record {
    uint32_t next_vacant;
    uint32_t free_slots; /* while tidying */
    uint32_t generation; /* beyond any that its slots have had */
};

struct task_table task_table;

/* A tid names a slot and a generation, so finding a task takes no search. The low slots are reused the most,
 * and so get the most generations before a tid comes round again. */
static const struct tier {
    uint32_t slots, first_tid, tids;
} tiers[] = {
    {1 << 10, TASK_FIRST_TID, (1 << 26) - TASK_FIRST_TID},
    {1 << 15, 1 << 26, 1 << 26},
    {TASK_MOST_SLOTS, 1 << 27, TASK_TID_LIMIT - (1 << 27)},
};

static int next_tid(struct task *task)
{
    const struct tier *tier = tiers;
    while (task->slot >= tier->slots)
        tier++;
    if (++task->generation >= tier->tids / tier->slots)
        task->generation %= tier->tids / tier->slots;
    return (int)(tier->first_tid + task->generation * tier->slots + task->slot);
}

bool task_table_init(size_t slot_size, int first_tid)
{
    task_table = (struct task_table){
        .chunks = memory_take(MOST_CHUNKS * sizeof(struct task *)),
        .records = memory_take(MOST_CHUNKS * sizeof(struct chunk_record)),
        .slot_size = slot_size,
        .first_tid = first_tid,
        .first_generation = (uint32_t)first_tid * 40503U, /* so that processes seldom show the same tids */
    };
    return task_table.chunks && task_table.records;
}

static struct task *fresh_slot(void)
{
    uint32_t slot = task_table.slots;
    if (slot == TASK_MOST_SLOTS)
        return NULL;
    struct task **chunk = &task_table.chunks[slot / TASK_CHUNK_SLOTS];
    if (!*chunk)
        *chunk = memory_take(TASK_CHUNK_SLOTS * task_table.slot_size);
    if (!*chunk)
        return NULL;
    struct task *task = task_at(slot);
    task->slot = slot;
    task->generation = task_table.first_generation;
    store_release(&task_table.slots, slot + 1);
    return task;
}

static void push(struct task **list, struct task *task)
{
    task->next = *list;
    *list = task;
}

static struct task *pop(struct task **list)
{
    struct task *task = *list;
    *list = task->next;
    return task;
}

static NOINLINE void reopen_chunk(void)
{
    uint32_t chunk = task_table.first_vacant;
    task_table.first_vacant = task_table.records[chunk].next_vacant;
    for (uint32_t slot = (chunk + 1) * TASK_CHUNK_SLOTS; slot-- > chunk * TASK_CHUNK_SLOTS;) {
        task_at(slot)->slot = slot;
        task_at(slot)->generation = task_table.records[chunk].generation;
        push(&task_table.free, task_at(slot));
    }
}

static struct task *take_slot(struct task_cache *cache)
{
    if (cache && cache->count) {
        cache->count--;
        return pop(&cache->free);
    }
    lock_acquire(&task_table.lock);
    if (!task_table.free && task_table.first_vacant)
        reopen_chunk();
    struct task *task = task_table.free ? pop(&task_table.free) : fresh_slot();
    for (; cache && task_table.free && cache->count < CACHE_BATCH; cache->count++)
        push(&cache->free, pop(&task_table.free));
    lock_release(&task_table.lock);
    return task;
}

struct task *task_allocate(struct task_cache *cache)
{
    struct task *task = take_slot(cache);
    if (!task)
        return NULL;
    store_relaxed(&task->park, PARK_NOTIFIED);
    store_relaxed(&task->attention, 0);
    task->home = NULL;
    task->slice = task->tail = 0;
    task->since = NEVER;
    task->wait_kind = WAIT_NONE;
    task->metered = false;
    task->cpu_time = task->cpu_time_reported = 0;
    task->bound_reason = 0;
    store_release(&task->tid, task->slot ? next_tid(task) : task_table.first_tid);
    return task;
}

void task_free(struct task_cache *cache, struct task *task)
{
    if (!task->slot)
        return; /* the first tid is never used again */
    if (cache && cache->count < CACHE_MOST) {
        cache->count++;
        push(&cache->free, task);
        return;
    }
    lock_acquire(&task_table.lock);
    push(&task_table.free, task);
    for (; cache && cache->count > CACHE_MOST - CACHE_BATCH; cache->count--)
        push(&task_table.free, pop(&cache->free));
    lock_release(&task_table.lock);
}

static void vacate_chunk(uint32_t chunk)
{
    memory_discard(task_table.chunks[chunk], TASK_CHUNK_SLOTS * task_table.slot_size);
    lock_acquire(&task_table.lock);
    task_table.records[chunk].next_vacant = task_table.first_vacant;
    task_table.first_vacant = chunk;
    lock_release(&task_table.lock);
}

/* It borrows the whole free list, so that it holds the lock for a moment only. The first chunk has the first
 * task's slot, and so is never wholly free. */
void task_table_tidy(void (*forget)(struct task *))
{
    lock_acquire(&task_table.lock);
    struct task *borrowed = task_table.free, *kept = NULL, **end = &kept;
    uint32_t chunks = task_table.slots / TASK_CHUNK_SLOTS + 1;
    task_table.free = NULL;
    lock_release(&task_table.lock);
    for (const struct task *task = borrowed; task; task = task->next)
        task_table.records[task->slot / TASK_CHUNK_SLOTS].free_slots++;
    while (borrowed) {
        struct task *task = pop(&borrowed);
        struct chunk_record *record = &task_table.records[task->slot / TASK_CHUNK_SLOTS];
        if (record->free_slots < TASK_CHUNK_SLOTS) {
            *end = task;
            end = &task->next;
            continue;
        }
        record->generation = GREATER(record->generation, task->generation);
        if (forget)
            forget(task);
    }
    lock_acquire(&task_table.lock);
    *end = task_table.free;
    task_table.free = kept;
    lock_release(&task_table.lock);
    for (uint32_t chunk = 0; chunk < LESSER(chunks, (uint32_t)MOST_CHUNKS); chunk++) {
        if (task_table.records[chunk].free_slots == TASK_CHUNK_SLOTS)
            vacate_chunk(chunk);
        task_table.records[chunk].free_slots = 0;
    }
}

struct task *task_slot_of(int tid)
{
    uint32_t slot = 0;
    for (size_t i = 0; i < COUNT_OF(tiers); i++)
        if (tid >= (int)tiers[i].first_tid)
            slot = (uint32_t)tid & (tiers[i].slots - 1);
    return tid > 0 && slot < load_acquire(&task_table.slots) ? task_at(slot) : NULL;
}

struct task *task_find(int tid)
{
    struct task *task = task_slot_of(tid);
    return task && load_acquire(&task->tid) == tid ? task : NULL;
}

struct task *task_find_locked(int tid)
{
    struct task *task = task_find(tid);
    if (!task)
        return NULL;
    lock_acquire(&task->lock);
    if (task->tid == tid)
        return task;
    lock_release(&task->lock);
    return NULL;
}

struct task *task_after(const struct task *task)
{
    for (uint32_t slot = task ? task->slot + 1 : 0; slot < load_acquire(&task_table.slots); slot++)
        if (load_acquire(&task_at(slot)->tid))
            return task_at(slot);
    return NULL;
}
