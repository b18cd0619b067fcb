/* Scheduling events, for a reader in another process. The reader turns tracing on by writing a time into
 * `runtime.trace_until`; it turns itself off then, so a reader that dies leaves nothing running. */
#pragma once

#include "runtime/base.h"

enum trace_kind {
    TRACE_RUN,   /* `tid` starts to run on this carrier */
    TRACE_PARK,  /* `tid` stops; `detail` is its enum wait_kind, `object` its wait_object */
    TRACE_YIELD, /* `tid` stops and stays ready */
    TRACE_EXIT,
    TRACE_WAKE,    /* `tid` is made ready by task `object`, or by I/O or a timer if that is 0 */
    TRACE_SPAWN,   /* `tid` is created by task `object` */
    TRACE_STEAL,   /* `object` tasks are taken from worker `detail` */
    TRACE_HANDOFF, /* `tid` gives up worker `detail` */
    TRACE_RETAKE,  /* the monitor takes worker `detail` from `tid` */
};

struct trace_event {
    uint64_t time;
    uint64_t object;
    int32_t tid;
    uint16_t kind, detail;
};

enum { TRACE_EVENTS = 1 << 15 };

/* One per carrier, made at its first event. Event n is in events[n % TRACE_EVENTS]; the writer never waits.
 */
struct trace_ring {
    uint64_t written;
    struct trace_event events[TRACE_EVENTS];
};

void trace_record(enum trace_kind kind, int tid, unsigned detail, uint64_t object);

#define trace(kind, tid, detail, object)                                                                     \
    (unlikely(load_relaxed(&runtime.trace_until)) ? trace_record(kind, tid, detail, object) : (void)0)
