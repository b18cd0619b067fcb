/* The runtime's own fds. They lie above the program's, move up as it comes near, and are closed to its calls.
 */
#pragma once

#include "runtime/base.h"

enum { NO_SUCH_FD = INT32_MAX, HIDDEN_LIMIT = 1 << 20 };

/* Not in the runtime's memory, since a forked child must find these fds to close them. */
struct hidden {
    unsigned lowest, highest;
    unsigned alarm;            /* an fd of the program's at or above this calls for hidden_make_room */
    unsigned first_table_size; /* of the kernel's fd table, before any was hidden */
    uint8_t owners[HIDDEN_LIMIT];
};

extern struct hidden hidden;

static inline bool is_hidden(long fd)
{
    return unlikely((unsigned)fd >= load_relaxed(&hidden.lowest)) && (unsigned)fd < HIDDEN_LIMIT &&
           load_relaxed(&hidden.owners[(unsigned)fd]);
}

/* Has its owner use `to`, a duplicate. On return nobody uses `from`. It is called with the lock held. */
typedef void renumber_function(int from, int to);

/* While the process has one thread. */
void hidden_init(void);
void hidden_release(bool closes);

/* Moves an fd, which may be an error instead, out of the way. Returns its new number or an error. */
int hidden_adopt(long fd, renumber_function *renumber);

/* It stays open, and is the program's to see and to close. */
void hidden_disown(int fd);

/* For a thread whose fd table has become a copy. */
void hidden_close_copies(void);

/* Moves them all well above this fd, if the limit allows. */
void hidden_make_room(int fd);

/* Frees this number for the program. False if there is no other to be had. */
bool hidden_vacate(int fd);

/* No fd is hidden, moved or closed while the lock is held. The last two need it. */
void hidden_lock(void);
void hidden_unlock(void);
int hidden_duplicate(int fd, renumber_function *renumber);
void hidden_close(int fd);
