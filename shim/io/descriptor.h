/* What the shim knows about each of the program's fds. */
#pragma once

#include "runtime/resource.h"
#include "shim/call.h"
#include "shim/io/hidden.h"

enum fd_kind {
    KIND_UNKNOWN,
    KIND_OTHER,     /* devices and rare sockets: reading and writing are left to the kernel */
    KIND_FILE,      /* likewise; or an epoll set that holds a file */
    KIND_ANONYMOUS, /* likewise; it may be an epoll set */
    KIND_NAME,      /* a task's `comm` file */
    KIND_EVENTS,    /* eventfd, timerfd, signalfd and inotify */
    KIND_TERMINAL,
    KIND_PTY_MASTER,
    KIND_PIPE,
    KIND_DATAGRAM, /* sockets, from here on */
    KIND_STREAM,
    KIND_TCP,
};

struct fd_facts {
    /* If it is `descriptors.epoch`, no other fd or process shares the open file, so nothing changes unseen.
     */
    uint32_t epoch;
    uint8_t kind;
    bool is_nonblocking; /* when last seen */
    bool has_read;       /* so a plain read can no longer fail at once */
    bool was_shut_down;  /* since its last connect began; set under `mode_lock` */
    bool is_member;      /* of one of the program's epoll sets */
    uint8_t known_timeouts;
    int tid;              /* of a KIND_NAME */
    uint64_t timeouts[2]; /* for receiving and for sending */
};

/* A call holds its file open, as it does natively. If the program closes the fd meanwhile, the descriptor
 * moves to a hidden duplicate, whose number is then `resource.fd`. */
struct descriptor {
    struct resource resource;
    uint32_t users;
    uint32_t attempts;     /* calls that may be between reading that number and using it */
    uint32_t blocked;      /* likewise, but these are expected to stay in the kernel */
    struct lock mode_lock; /* held while O_NONBLOCK is not as the program set it */
    bool is_orphan;
    struct fd_facts facts;
} OWN_LINE;

enum { DESCRIPTOR_CHUNK = 1 << 10, DESCRIPTOR_LIMIT = 1 << 24 };

struct descriptors {
    struct descriptor ***chunks;
    uint32_t limit; /* no chunk lies above this fd */
    uint32_t epoch;
    uint32_t table_size; /* of the kernel's fd table, as it would be without the hidden fds */
    /* Reasons to keep the program's epoll sets out of the reactor: they nest as deep as the kernel allows, or
     * hold a file. */
    uint32_t unwatchable_sets;
    bool uses_low_water; /* some socket may have SO_RCVLOWAT set */
};

extern struct descriptors descriptors;

bool descriptors_init(void);

/* Without holding it: what it says may be out of date, and is only a hint. NULL if there is none yet. */
static inline struct descriptor *descriptor_peek(long fd)
{
    if ((unsigned)fd >= DESCRIPTOR_LIMIT)
        return NULL;
    struct descriptor **chunk = load_acquire(&descriptors.chunks[(unsigned)fd / DESCRIPTOR_CHUNK]);
    return chunk ? load_acquire(&chunk[(unsigned)fd % DESCRIPTOR_CHUNK]) : NULL;
}

/* NULL past the limit or without memory. Its kind is unknown only if the fd is not open. */
struct descriptor *descriptor_acquire(long fd);
void descriptor_release(struct descriptor *descriptor);
bool descriptor_has_one_user(const struct descriptor *descriptor);

/* Returns the number to use until the attempt ends. */
static inline int descriptor_begin_attempt(struct descriptor *descriptor)
{
    fetch_add(&descriptor->attempts, 1);
    return load_ordered(&descriptor->resource.fd);
}

static inline void descriptor_end_attempt(struct descriptor *descriptor)
{
    fetch_sub(&descriptor->attempts, 1);
}

static inline bool descriptor_is_sole(const struct descriptor *descriptor)
{
    return load_relaxed(&descriptor->facts.epoch) == load_relaxed(&descriptors.epoch);
}

/* Some files of /proc report a change only to the first who asks, which must not be the reactor. */
static inline bool descriptor_is_watchable(const struct descriptor *descriptor)
{
    enum fd_kind kind = descriptor->facts.kind;
    return likely(kind > KIND_ANONYMOUS) || kind < KIND_FILE ||
           (kind == KIND_ANONYMOUS && !load_relaxed(&descriptors.unwatchable_sets));
}

/* Whether a wait for these events may begin without asking the kernel: if they have come, the reactor will
 * say. */
static inline bool descriptor_is_quiet(const struct descriptor *descriptor, uint64_t seen, uint32_t events)
{
    return !(seen & (events | (READY_EVENTS & ~(EPOLLIN | EPOLLOUT)))) &&
           descriptor->facts.kind >= KIND_PIPE &&
           !(~load_relaxed(&descriptor->resource.armed) & (events | EPOLLHUP));
}

/* A bound task has a kernel thread to block, and may have an fd table of its own. */
static inline bool waits_in_kernel(const struct thread *self)
{
    return unlikely(self->task.bound_reason);
}

/* After a call has made this fd. For `facts.epoch`, read the epoch before that call. */
void descriptor_created(struct thread *self, int fd, struct fd_facts facts);

static inline void descriptor_opened(struct thread *self, int fd)
{
    descriptor_created(self, fd, (struct fd_facts){0});
}

/* Around a call that closes this fd. */
void descriptor_closing(int fd);
void descriptor_closed(int fd);

/* From now on the fd's mode stays as the program set it, and is not taken on trust. */
void descriptor_share(long fd);

/* The table has a slot for this fd. */
void descriptors_reach(unsigned fd);

/* Any open file may be shared from now on. */
void descriptors_share_all(void);

/* Takes those of this kind, or with KIND_UNKNOWN all, out of the reactor, and has their waiters think again.
 */
void descriptors_disarm(enum fd_kind kind);

/* kind.c */
int socket_option(int fd, int name); /* 0 if it has none */
enum fd_kind kind_of_socket(int domain, int type, int protocol);
void descriptor_classify(struct descriptor *descriptor);

/* Whether an epoll set that is open now may hold a file of /proc. */
bool sets_may_hold_files(void);

/* The revents of one fd, now. */
unsigned fd_poll(int fd, unsigned events);
