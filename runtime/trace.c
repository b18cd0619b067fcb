#include "runtime/trace.h"

#include "runtime/memory.h"
#include "runtime/runtime.h"

NOINLINE void trace_record(enum trace_kind kind, int tid, unsigned detail, uint64_t object)
{
    uint64_t now = clock_now(), until = load_relaxed(&runtime.trace_until);
    if (now >= until) {
        compare_swap(&runtime.trace_until, &until, 0);
        return;
    }
    struct carrier *carrier = carrier_self();
    if (!carrier->trace)
        carrier->trace = memory_take(sizeof(struct trace_ring));
    struct trace_ring *ring = carrier->trace;
    if (!ring)
        return;
    ring->events[ring->written % TRACE_EVENTS] = (struct trace_event){now, object, tid, kind, detail};
    store_release(&ring->written, ring->written + 1);
}
