/* Starting and stopping the runtime, and the state that its parts share. */
#pragma once

#include "runtime/carrier.h"
#include "runtime/inject.h"
#include "runtime/trace.h"
#include "runtime/worker.h"

/* What the runtime needs from the code that embeds it. Any function may be NULL. */
struct host {
    size_t task_size, carrier_size; /* of the host's structures, which begin with the runtime's */

    /* On a new kernel thread, with every signal blocked. */
    void (*carrier_started)(struct carrier *);
    /* In a task, when it has arrived on a carrier of its own. */
    void (*task_bound)(struct task *);
    /* In the idle context, once the task is off its stack. */
    void (*task_exited)(struct task *);
    /* In a waiting task that has ATTEND_HOST bits set. Returns whether the wait must end. */
    bool (*interrupted)(struct task *);
    /* Interrupts whatever a carrier is doing, so that its task looks at `attention`. */
    void (*kick)(struct carrier *);
    /* What the first carrier does in place of sleeping. Returns when kicked. */
    void (*first_idle)(void);
    /* In the monitor, some time after runtime_request_tidying. Returns whether to be called again. */
    bool (*tidy)(void);
    /* In the monitor, before a free slot is zeroed. */
    void (*task_forgotten)(struct task *);
    /* In the monitor, when it has taken a worker from a task. */
    void (*retaken)(struct task *);
};

struct runtime {
    /* Seldom written. */
    uint64_t trace_until;
    struct worker *workers;
    uint32_t worker_limit, workers_started;
    bool has_tls_instruction;
    bool has_membarrier;
    bool stopping;
    bool seeded;
    struct host host;

    struct idle {
        uint32_t sleepers, searchers;
        uint32_t listeners; /* the sleepers that are in the reactor; the rest stand by */
        bool token_sent, starting;
        bool has_sentry; /* one of those that stand by will soon look in the reactor */
    } idle OWN_LINE;
    struct inject inject;
    struct pool pool;
    uint64_t random_state OWN_LINE;
};

extern struct runtime runtime;

struct runtime_settings {
    uint32_t workers;
    uint64_t seed; /* if not 0, the one worker picks its tasks at random */
    bool has_tls_instruction;
    int epoll_fd, token_fd; /* an epoll set and an eventfd, which stay the host's to close */
    struct host host;
};

/* Makes the calling thread, the only one, the first task, bound to the first carrier. It starts no kernel
 * thread. Returns 0 or an error, after which the caller must call runtime_release. */
long runtime_init(const struct runtime_settings *settings);

/* Starts the monitor and a worker. Returns 0 or the kernel's error. */
long runtime_start(void);

/* Ends the monitor, the workers and the pool. Every task must be bound and at home. */
void runtime_stop(void);

/* Frees everything, once the first task is alone in the process. */
void runtime_release(void);

/* In a forked child, which has none of the runtime's memory or threads. */
void runtime_forget(void);

void runtime_request_tidying(void);
void runtime_sum_counters(struct counters *sum);

/* The next number of the seeded sequence. */
uint32_t runtime_random(void);
