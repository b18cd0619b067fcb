/* One edge-triggered epoll set, in which every idle worker sleeps. */
#pragma once

#include "runtime/resource.h"

struct reactor_batch {
    int count;
    struct epoll_event events[RING_SLOTS];
};

long reactor_init(int epoll_fd, int token_fd);

/* Call with the resource's lock held. */
long reactor_arm(struct resource *resource, uint32_t events);
void reactor_remove(struct resource *resource);

/* Waits up to `timeout` ns for up to `most` events. It may return early with none. */
void reactor_poll(struct reactor_batch *batch, uint32_t most, uint64_t timeout);

/* Wakes the waiters of a batch. Returns whether the wake token was in it. */
bool reactor_dispatch(const struct reactor_batch *batch);

/* Ends one worker's reactor_poll. */
void reactor_send_token(void);

/* Has the reactor use `to`, a duplicate of one of its two fds. On return nobody uses `from`. */
void reactor_renumber(int from, int to);
