#include "tests/model/memory.h"

#include <string.h>

enum { CELLS = 1 << 15, BUFFERED_STORES = 256, LOGGED_STORES = 1 << 17, CLOSED_STACKS = 16 };

/* What is known of one address. */
static struct cell {
    const void *address;
    uint8_t users; /* a bit for each thread that used it, in any execution */
    bool written, shared;
    uint8_t last_writer;
    uint32_t execution; /* in which `last_writer` holds */
} cells[CELLS];

struct store {
    void *address;
    struct cell *cell;
    uint64_t other; /* the value that is not in memory now */
    uint8_t size;
    bool delayable;
};

static struct view {
    uint64_t history;
    int count;
    int overtaken; /* how many of the stores have a later load of a shared word */
    struct store stores[BUFFERED_STORES];
} views[MODEL_THREADS];

static struct store undo_log[LOGGED_STORES];
static struct {
    uintptr_t start, size;
} closed_stacks[CLOSED_STACKS];

static int self, logged, closed;
static uint32_t execution, cells_used;
static uint64_t last_writers; /* a hash of every cell's */
static bool concurrent;

static inline uint64_t peek(const void *address, size_t size)
{
    uint64_t value = 0;
    if (size == 8)
        return *(const uint64_t *)address;
    if (size == 4)
        return *(const uint32_t *)address;
    while (size--)
        value = value << 8 | ((const uint8_t *)address)[size];
    return value;
}

static inline void poke(void *address, size_t size, uint64_t value)
{
    if (size == 8)
        *(uint64_t *)address = value;
    else if (size == 4)
        *(uint32_t *)address = value;
    else
        for (size_t i = 0; i < size; i++)
            ((uint8_t *)address)[i] = value >> 8 * i;
}

static void swap_with_memory(struct store *store)
{
    uint64_t present = peek(store->address, store->size);
    poke(store->address, store->size, store->other);
    store->other = present;
}

static inline struct cell *cell_of(const void *address)
{
    uint64_t index = (uintptr_t)address * 0x9e3779b97f4a7c15ULL >> 40;
    while (cells[index % CELLS].address != address) {
        if (cells[index % CELLS].address)
            index++;
        else if (++cells_used > CELLS / 2)
            model_fail("the scenario touches too much memory");
        else
            cells[index % CELLS].address = address;
    }
    return &cells[index % CELLS];
}

static inline struct cell *touch(const void *address, bool writing)
{
    for (int i = 0; i < closed; i++)
        if ((uintptr_t)address - closed_stacks[i].start < closed_stacks[i].size &&
            (uintptr_t)__builtin_frame_address(0) - closed_stacks[i].start >= closed_stacks[i].size)
            model_fail("use of a finished task's stack");
    struct cell *cell = cell_of(address);
    cell->users |= concurrent << self;
    cell->written |= concurrent && writing;
    return cell;
}

void model_close_stack(const void *start, size_t size)
{
    closed_stacks[closed].start = (uintptr_t)start;
    closed_stacks[closed++].size = size;
}

bool memory_learn_sharing(void)
{
    bool learnt = false;
    for (struct cell *cell = cells; cell < cells + CELLS; cell++)
        if (!cell->shared && cell->written && (cell->users & (cell->users - 1)))
            learnt = cell->shared = true;
    return learnt;
}

/* Drops the oldest stores from a buffer; they must be in memory. */
static void commit(int thread, int count)
{
    struct view *view = &views[thread];
    for (int i = 0; i < count; i++) {
        struct cell *cell = view->stores[i].cell;
        if (cell->execution == execution)
            last_writers -= mix((uintptr_t)cell, cell->last_writer);
        cell->execution = execution;
        cell->last_writer = thread;
        last_writers += mix((uintptr_t)cell, thread);
    }
    view->count -= count;
    view->overtaken = GREATER(view->overtaken - count, 0);
    if (view->count)
        memmove(view->stores, view->stores + count, view->count * sizeof *view->stores);
}

static void show_stores(int thread)
{
    for (int i = 0; i < views[thread].count; i++)
        swap_with_memory(&views[thread].stores[i]);
}

void model_fence(void)
{
    commit(self, views[self].count);
}

void model_fence_all_threads(void)
{
    model_fence();
    for (int thread = 0; thread < MODEL_THREADS; thread++) {
        show_stores(thread);
        commit(thread, views[thread].count);
    }
}

int memory_delays(void)
{
    int delays = 0;
    for (int i = 0; i < views[self].overtaken; i++)
        delays += views[self].stores[i].delayable;
    return delays;
}

void memory_leave(int delay)
{
    struct view *view = &views[self];
    int visible = delay ? view->overtaken : view->count;
    while (delay)
        delay -= view->stores[--visible].delayable;
    commit(self, visible);
    for (int i = view->count; i--;)
        swap_with_memory(&view->stores[i]);
}

void memory_enter(int thread)
{
    self = thread;
    show_stores(thread);
}

void memory_share(void)
{
    concurrent = true;
}

void memory_reset(void)
{
    while (logged)
        swap_with_memory(&undo_log[--logged]);
    for (int thread = 0; thread < MODEL_THREADS; thread++)
        views[thread].history = views[thread].count = views[thread].overtaken = 0;
    last_writers = closed = concurrent = 0;
    execution++;
}

void memory_observe(uint64_t value)
{
    views[self].history = mix(views[self].history, value);
}

/* The histories say what each thread has stored, so memory follows from who stored last. */
uint64_t memory_fingerprint(void)
{
    uint64_t hash = mix(last_writers, self);
    for (int thread = 0; thread < MODEL_THREADS; thread++)
        hash = mix(hash, views[thread].history + views[thread].count);
    return hash;
}

static inline uint64_t load(const void *address, size_t size)
{
    touch(address, false);
    uint64_t value = peek(address, size);
    memory_observe(value);
    return value;
}

/* The caller then writes to memory. */
static inline void begin_store(void *address, size_t size, bool delayable)
{
    struct view *view = &views[self];
    if (view->count == BUFFERED_STORES)
        model_fence();
    if (logged == LOGGED_STORES)
        model_fail("no end in sight: too many stores");
    undo_log[logged++] = view->stores[view->count++] =
        (struct store){address, touch(address, true), peek(address, size), size, delayable};
}

/* Returns whether the word is shared. */
static bool begin_atomic(const void *address, bool fences, const void *site)
{
    bool shared = address && cell_of(address)->shared;
    if (shared || (fences && memory_delays()))
        model_allow_preemption(site);
    return shared;
}

static uint64_t atomic_load(const void *address, size_t size, const void *site)
{
    if (begin_atomic(address, false, site))
        views[self].overtaken = views[self].count;
    return load(address, size);
}

static void store_now(void *address, size_t size, uint64_t value, bool delayable, bool fences)
{
    begin_store(address, size, delayable);
    poke(address, size, value);
    if (fences)
        model_fence();
}

/* The calls that -fsanitize=thread puts into the code. */

#define SITE __builtin_return_address(0)

#define PLAIN_HOOKS(size)                                                                                    \
    void __tsan_read##size(void *address)                                                                    \
    {                                                                                                        \
        __tsan_read_range(address, size);                                                                    \
    }                                                                                                        \
    void __tsan_write##size(void *address)                                                                   \
    {                                                                                                        \
        __tsan_write_range(address, size);                                                                   \
    }

#define UPDATE_HOOK(bits, name, result)                                                                      \
    uint##bits##_t __tsan_atomic##bits##_##name(void *address, uint##bits##_t operand)                       \
    {                                                                                                        \
        begin_atomic(address, true, SITE);                                                                   \
        uint64_t old = load(address, bits / 8);                                                              \
        store_now(address, bits / 8, result, false, true);                                                   \
        return old;                                                                                          \
    }

#define ATOMIC_HOOKS(bits)                                                                                   \
    UPDATE_HOOK(bits, exchange, operand)                                                                     \
    UPDATE_HOOK(bits, fetch_add, (old + operand))                                                            \
    UPDATE_HOOK(bits, fetch_sub, (old - operand))                                                            \
    UPDATE_HOOK(bits, fetch_or, (old | operand))                                                             \
    UPDATE_HOOK(bits, fetch_and, (old & operand))                                                            \
    uint##bits##_t __tsan_atomic##bits##_load(const void *address)                                           \
    {                                                                                                        \
        return atomic_load(address, bits / 8, SITE);                                                         \
    }                                                                                                        \
    void __tsan_atomic##bits##_store(void *address, uint##bits##_t value, int order)                         \
    {                                                                                                        \
        bool fences = order == __ATOMIC_SEQ_CST;                                                             \
        store_now(address, bits / 8, value, begin_atomic(address, fences, SITE), fences);                    \
    }                                                                                                        \
    int __tsan_atomic##bits##_compare_exchange_strong(void *address, uint##bits##_t *seen,                   \
                                                      uint##bits##_t value)                                  \
    {                                                                                                        \
        begin_atomic(address, true, SITE);                                                                   \
        uint64_t expected = *seen;                                                                           \
        *seen = load(address, bits / 8);                                                                     \
        store_now(address, bits / 8, *seen == expected ? value : *seen, false, true);                        \
        return *seen == expected;                                                                            \
    }

void __tsan_read_range(void *start, size_t size)
{
    for (size_t at = 0; at < size; at += 8)
        load((char *)start + at, LESSER(size - at, 8U));
}

void __tsan_write_range(void *start, size_t size)
{
    for (size_t at = 0; at < size; at += 8)
        begin_store((char *)start + at, LESSER(size - at, 8U), false);
}

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)
ATOMIC_HOOKS(8)
ATOMIC_HOOKS(16)
ATOMIC_HOOKS(32)
ATOMIC_HOOKS(64)

void __tsan_atomic_thread_fence(int order)
{
    if (order != __ATOMIC_SEQ_CST)
        return;
    begin_atomic(NULL, true, SITE);
    model_fence();
}

void __tsan_atomic_signal_fence(void)
{
}

void __tsan_init(void)
{
}
