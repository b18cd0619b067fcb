/* The scheduler's statistics, worked out from a snapshot. */
#pragma once

#include "cli/inspect/snapshot.h"
#include "cli/inspect/words.h"

struct figures {
    struct snapshot *snapshot;
    struct counters counters; /* since the process started */
    unsigned tasks[TASK_STATE_COUNT];
    unsigned waits[WAIT_KIND_COUNT];
    unsigned bound[BIND_REASON_COUNT];
    unsigned carriers[CARRIER_ROLE_COUNT];
    unsigned workerless; /* tasks that run, or are blocked, on a carrier of the pool that has no worker */
};

bool figures_take(struct figures *figures, const struct target *target, char **why);
void figures_clear(struct figures *figures);

/* The counters that are plain numbers. */
struct event_kind {
    const char *name, *meaning;
    size_t offset;
};

enum { EVENT_KINDS = 6 };
extern const struct event_kind event_kinds[EVENT_KINDS];

static inline uint64_t event_count(const struct figures *figures, const struct event_kind *kind)
{
    return *(const uint64_t *)((const char *)&figures->counters + kind->offset);
}

/* The bound, in ns, below which a bucket of `ready_wait` counts; NEVER for the last. */
uint64_t ready_wait_bound(unsigned bucket);
uint64_t ready_wait_samples(const struct counters *counters);

struct worker_figures {
    uint64_t busy_time; /* ns since it started */
    uint32_t runs;      /* wraps around */
    unsigned queue;
    int kernel_tid, task; /* 0 if there is none */
    bool is_asleep;
};

struct worker_figures worker_figures_of(const struct figures *figures, unsigned index);

/* What happened between two looks. */
struct window {
    struct figures before, after;
};

/* Makes `after` the new `before`, and looks again. */
bool window_advance(struct window *window, const struct target *target, char **why);
void window_clear(struct window *window);

uint64_t window_length(const struct window *window);
/* A counter's growth per second. */
double window_rate(const struct window *window, uint64_t before, uint64_t after);
double window_event_rate(const struct window *window, const struct event_kind *kind);
/* From 0 to 1. */
double window_worker_busy(const struct window *window, unsigned index);
double window_worker_runs(const struct window *window, unsigned index);
