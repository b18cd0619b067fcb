/* Collecting scheduling events from a live process. */
#pragma once

#include <signal.h>

#include "cli/inspect/snapshot.h"

struct recorded_event {
    struct trace_event event;
    int kernel_tid;
};

struct recording {
    GArray *events;      /* struct recorded_event, by time */
    GHashTable *names;   /* of the tasks that lived at the start or at the end, by tid */
    uint64_t start, end; /* the time that it covers */
    uint64_t dropped;    /* overwritten before they were read, or beyond the limit */
    bool is_full;        /* it ended early, at the limit */
    char *cut_short;     /* or NULL; why the process could be read no further */
};

/* Records until the time is up, `most_events` are collected, or *stop is set. */
bool recording_make(struct recording *recording, const struct target *target, uint64_t duration,
                    size_t most_events, const volatile sig_atomic_t *stop, char **why);
void recording_clear(struct recording *recording);
