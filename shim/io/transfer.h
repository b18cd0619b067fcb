/* A read or a write in progress. */
#pragma once

#include "shim/io/operation.h"

#include <sys/socket.h>

enum { MOST_MOVED = 0x7ffff000 }; /* by one call of the kernel's */

struct transfer {
    struct operation operation;
    struct iovec head;        /* what is left of the current buffer */
    const struct iovec *rest; /* the program's buffers after that */
    size_t rest_count;
    size_t allowed;        /* bytes left of MOST_MOVED */
    struct msghdr message; /* for a call that has been rewritten */
    int flags;             /* the program's, for a socket */
};

static inline struct transfer *transfer_of(struct operation *operation)
{
    return container_of(operation, struct transfer, operation);
}

static inline bool transfer_is_reading(const struct transfer *transfer)
{
    return transfer->operation.event == EPOLLIN;
}

/* Takes the buffers of a call. False if they are empty or bad, which is for the kernel to answer. */
bool transfer_take_buffers(struct transfer *transfer, long address, size_t size_or_count, bool is_vector);

/* Counts bytes off. Returns whether any are left, and then sets the vector in `message` to the next of them.
 */
bool transfer_advance(struct transfer *transfer, size_t moved);

/* A call that has blocked and come back short ends the transfer, as it would natively, unless a kick cut it
 * short. */
void transfer_note_blocked(struct transfer *transfer, long result);

/* socket.c and pipe.c: the read and write families, on those kinds. `message` holds the buffers. */
long socket_transfer(struct transfer *transfer);
long pipe_transfer(struct transfer *transfer);

/* Holds the call's descriptor while `perform` runs, unless the call is best left as it is. */
long transfer_with_descriptor(struct call *call, uint32_t event, long (*perform)(struct transfer *));
