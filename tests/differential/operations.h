/* A random sequence of operations, made by several threads in lockstep, whose results depend only on the
 * seed.
 *
 * One operation runs at a time. One that may block is signalled until it returns, so it gives its result if
 * it has one, and otherwise EINTR or a partial count. TCP and terminals deliver asynchronously, so they are
 * left to the behaviour tests. */
#ifndef TESTS_DIFFERENTIAL_OPERATIONS_H
#define TESTS_DIFFERENTIAL_OPERATIONS_H

#include "tests/behaviour/check.h"

enum { ACTORS = 4, FIRST_SLOT = 10, SLOTS = 8, RESCUE_SIGNAL = SIGALRM };

/* Chosen by the director; the actor fills in `detail` with whatever else the operation showed. */
struct step {
    int fd;
    int other_fd;
    size_t size;
    unsigned choice;
    pthread_t other_actor;
    unsigned long detail;
};

enum waiting {
    RETURNS,   /* By itself. */
    MAY_BLOCK, /* Until signalled. */
    READS,     /* Until signalled, or until `fd` gets input, with the same result if that comes first. */
};

struct operation {
    const char *name;
    long (*perform)(struct step *);
    enum waiting waiting;
    int weight;
};

void prepare_operations(void);
const struct operation *choose_operation(unsigned random);
/* A descriptor through which an empty, blocking `fd` can be given input, or -1. */
int feeder_of(int fd);
/* Counts of the handlers that have run on this thread. */
unsigned long handlers_run(void);

#endif
