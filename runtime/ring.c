#include "runtime/ring.h"

/* Slots are copied before they are claimed. The owner overwrites a slot only after `head` has passed it, and
 * then the claim fails and the copy is thrown away. */
uint32_t ring_take_half(struct ring *ring, struct task *taken[RING_SLOTS / 2])
{
    for (;;) {
        uint32_t head = load_acquire(&ring->head);
        uint32_t length = load_acquire(&ring->tail) - head;
        if (length > RING_SLOTS)
            continue; /* `head` went stale between the two loads */
        uint32_t count = length - length / 2;
        for (uint32_t i = 0; i < count; i++)
            taken[i] = load_relaxed(&ring->slots[(head + i) % RING_SLOTS]);
        if (!count || compare_swap(&ring->head, &head, head + count))
            return count;
    }
}
