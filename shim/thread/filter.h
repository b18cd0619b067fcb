/* The program's seccomp filters. The kernel gets each exactly as given. A copy is kept, so that a call which
 * the shim would answer itself meets the filter too, and to tell whether the runtime can work under it. */
#pragma once

#include "shim/call.h"

#include <linux/filter.h>

struct filter {
    const struct filter *older;
    size_t length;
    struct sock_filter code[];
};

struct filters {
    struct lock lock;  /* one is installed at a time; its holder may park */
    bool cover_all;    /* one has been, or is being, installed for every thread */
    bool are_harmless; /* and all such allow whatever the runtime does */
};

extern struct filters filters;

void filters_init(void);

/* What the runtime calls, or answers in the kernel's place. The list ends with a negative number. */
struct needed_call {
    short number;
    bool is_optional; /* it may fail, but must not kill */
    bool is_tried;    /* it does nothing when all its arguments are -1 */
};

extern const struct needed_call needed_calls[];

/* Whether these filters let a call through. With `arguments` NULL: whatever they are, and wherever it is
 * made. */
bool filter_allows(const struct filter *newest, long number, const long *arguments, uintptr_t pc);

static inline bool filter_refuses(const struct call *call)
{
    const struct filter *filter = load_acquire(&call->self->filter);
    bool is_shims_own = call->nr >= SYS_shim_start && call->nr <= SYS_shim_switch;
    return filter && !is_shims_own && !filter_allows(filter, call->nr, call->arg, call->frame->rip);
}

bool filter_allows_runtime(const struct filter *newest);
bool filter_allows_report(const struct thread *thread);
