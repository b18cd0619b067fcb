/* A table of calls that block, each with the means to make it block and to let it finish. */
#ifndef TESTS_BEHAVIOUR_CALLS_H
#define TESTS_BEHAVIOUR_CALLS_H

#include "tests/behaviour/check.h"

/* All that one blocked call uses. Starts as zeros. */
struct scene {
    struct channel channel;
    int extra;
    atomic_int word;
    atomic_bool finished;
    sem_t semaphore;
    pthread_mutex_t mutex;
    pthread_cond_t condition;
    pthread_t thread;
};

enum call_traits {
    RESTARTS = 1,  /* Goes on after a handler with SA_RESTART. */
    NO_EINTR = 2,  /* Goes on after any handler. */
    NO_CANCEL = 4, /* Not a cancellation point. */
    UNPARKED = 8,  /* Has no readiness to wait for, so each waiter may need a kernel thread. */
};

struct blocking_call {
    const char *name;
    void (*prepare)(struct scene *);
    long (*block)(struct scene *);   /* Positive once released, else -1 and errno. */
    void (*release)(struct scene *); /* NULL if only a signal ends the call. */
    int traits;
};

/* Adds the case "PREFIX_CALL", with the call as its case_parameter, for each call that `applies` (NULL: all).
 */
void add_call_cases(const char *prefix, void (*body)(void), bool (*applies)(const struct blocking_call *));

#endif
