/* A worker's run queue: a lock-free ring that its owner pushes to and pops from, and that others steal from.
 */
#pragma once

#include "runtime/base.h"

#ifndef RING_SLOTS
#define RING_SLOTS 256
#endif

struct task;

struct ring {
    uint32_t head; /* advanced by whoever takes, with a compare-and-swap */
    uint32_t tail; /* written only by the owner */
    struct task *slots[RING_SLOTS];
};

/* Exact for the owner, but for thefts. An estimate for others. */
static inline uint32_t ring_length(const struct ring *ring)
{
    uint32_t head = load_acquire(&ring->head);
    return load_acquire(&ring->tail) - head;
}

/* Owner only. False if the ring is full. */
static inline bool ring_push(struct ring *ring, struct task *task)
{
    uint32_t tail = ring->tail;
    if (tail - load_acquire(&ring->head) == RING_SLOTS)
        return false;
    store_relaxed(&ring->slots[tail % RING_SLOTS], task);
    store_release(&ring->tail, tail + 1);
    return true;
}

/* Owner only. */
static inline struct task *ring_pop(struct ring *ring)
{
    uint32_t head = load_acquire(&ring->head);
    while (head != ring->tail) {
        struct task *task = load_relaxed(&ring->slots[head % RING_SLOTS]);
        if (compare_swap(&ring->head, &head, head + 1))
            return task;
    }
    return NULL;
}

/* Owner only. A hint: thieves may make it a task that has left the ring, or NULL. */
static inline struct task *ring_peek(const struct ring *ring, uint32_t place)
{
    return load_relaxed(&ring->slots[(load_relaxed(&ring->head) + place) % RING_SLOTS]);
}

/* Any thread. Takes the older half, rounded up, and returns how many that is. */
uint32_t ring_take_half(struct ring *ring, struct task *taken[RING_SLOTS / 2]);
