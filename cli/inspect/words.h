/* How numbers from the target are put into words. Any number gets some answer. */
#pragma once

#include "shim/thread.h"

#define PLUS_ONE(...) +1
enum {
    TASK_STATE_COUNT = TASK_STATES(PLUS_ONE),
    WAIT_KIND_COUNT = WAIT_KINDS(PLUS_ONE),
    CARRIER_ROLE_COUNT = CARRIER_ROLES(PLUS_ONE),
};

const char *task_state_name(unsigned task_state);
const char *wait_kind_name(unsigned kind);
const char *carrier_role_name(unsigned role);
const char *bind_reason_name(unsigned reason);
const char *call_name(unsigned number);

/* Why a task has a carrier to itself, or NULL if it has not. */
const char *bound_reason_of(const struct task *task);

/* Short enough to return by value: printf("%s", duration_text(ns).text). */
struct phrase {
    char text[48];
};

/* As in "850us", "1.2s" and "3h05m"; "-" for NEVER. */
struct phrase duration_text(uint64_t ns);

/* As in "1 task" and "2 tasks". */
struct phrase count_text(uint64_t count, const char *noun);

/* As in "1 running, 40 parked" or "none", for g_free. */
char *tally_text(const unsigned *counts, unsigned size, const char *(*name)(unsigned));

static inline double seconds_of(uint64_t ns)
{
    return (double)ns / (double)SECOND;
}
