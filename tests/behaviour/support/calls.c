#include "tests/behaviour/calls.h"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/sendfile.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

/* One line a function keeps the three columns of the table readable. */
/* clang-format off */
#define STEP(name) static void name(struct scene *s)
#define CALL(name) static long name(__attribute__((unused)) struct scene *s)
#define NEAR (s->channel.near)
#define FAR (s->channel.far)
#define WORD (&(uint64_t){1})
#define VECTOR (&(struct iovec){WORD, sizeof(uint64_t)})
#define MESSAGE {.msg_iov = VECTOR, .msg_iovlen = 1}
#define FOREVER (&(struct timespec){FOREVER_S, 0})
#define READABLE (&(struct pollfd){.fd = NEAR, .events = POLLIN})
#define EVENT (&(struct epoll_event){0})
#define NO_SIGNALS (&(sigset_t){0})
enum { SIZE = sizeof(uint64_t) };

/* Making a call block */

STEP(nothing) { (void)s; }
STEP(empty_pipe) { s->channel = pipe_channel(); }
STEP(empty_fifo) { s->channel = fifo_channel(); }
STEP(empty_unix) { s->channel = unix_channel(); }
STEP(empty_tcp) { s->channel = tcp_channel(); }
STEP(empty_udp) { s->channel = udp_channel(); }
STEP(empty_terminal) { s->channel = terminal_channel(); }
STEP(empty_eventfd) { NEAR = FAR = OK(eventfd(0, 0)); }
STEP(unarmed_timerfd) { NEAR = OK(timerfd_create(CLOCK_MONOTONIC, 0)); }
STEP(timed_tcp) { empty_tcp(s); set_timeout_ms(NEAR, SO_RCVTIMEO, FOREVER_MS); }
STEP(empty_epoll) { empty_pipe(s); s->extra = epoll_of(NEAR, EPOLLIN); }
STEP(two_pipes) { empty_pipe(s); s->extra = pipe_channel().far; }
STEP(full_pipe) { s->channel = reversed(pipe_channel()); OK(fcntl(NEAR, F_SETPIPE_SZ, 1)); fill(NEAR); }
STEP(full_fifo) { s->channel = reversed(fifo_channel()); OK(fcntl(NEAR, F_SETPIPE_SZ, 1)); fill(NEAR); }
STEP(full_unix) { empty_unix(s); set_option(NEAR, SOL_SOCKET, SO_SNDBUF, 1); fill(NEAR); }
STEP(full_datagrams) { s->channel = unix_channel_of(SOCK_DGRAM); fill(NEAR); }
STEP(full_eventfd) { empty_eventfd(s); OK(eventfd_write(NEAR, UINT64_MAX - 1)); }
STEP(timed_full_unix) { full_unix(s); set_timeout_ms(NEAR, SO_SNDTIMEO, FOREVER_MS); }
STEP(file_and_full_unix) { full_unix(s); s->extra = pattern_file(SIZE); }
STEP(tcp_listener) { NEAR = listener(AF_INET, 1); }
STEP(unix_listener) { NEAR = listener(AF_UNIX, 1); }
STEP(full_backlog) { FAR = listener(AF_UNIX, 0); connect_to(FAR); NEAR = OK(socket(AF_UNIX, SOCK_STREAM, 0)); }
STEP(semaphore) { OK(sem_init(&s->semaphore, 0, 0)); }
STEP(shared_semaphore) { OK(sem_init(&s->semaphore, 1, 0)); }
STEP(held_mutex) { CHECK_ZERO(pthread_mutex_lock(&s->mutex)); }

STEP(locked_file)
{
    char path[32];
    FAR = pattern_file(1);
    snprintf(path, sizeof path, "/proc/self/fd/%d", FAR);
    NEAR = OK(open(path, O_RDWR));
    OK(flock(FAR, LOCK_EX));
}

static void *await_semaphore(void *semaphore)
{
    OK(TEMP_FAILURE_RETRY(sem_wait(semaphore)));
    return NULL;
}

STEP(waiting_thread)
{
    semaphore(s);
    CHECK_ZERO(pthread_create(&s->thread, NULL, await_semaphore, &s->semaphore));
}

STEP(waiting_child)
{
    empty_pipe(s);
    s->extra = OK(fork());
    if (s->extra == 0) {
        close(FAR);
        _exit(read(NEAR, WORD, SIZE) < 0);
    }
}

/* The calls */

static long zero_is_success(long result) { return result == 0 ? 1 : result; }
static long as_errno(int error) { errno = error; return error == 0 ? 1 : -1; }
static fd_set *holding(fd_set *set, int fd) { FD_SET(fd, set); return set; }

CALL(do_read) { return read(NEAR, WORD, SIZE); }
CALL(do_readv) { return readv(NEAR, VECTOR, 1); }
CALL(do_preadv2) { return preadv2(NEAR, VECTOR, 1, -1, 0); }
CALL(do_recv) { return recv(NEAR, WORD, SIZE, 0); }
CALL(do_recv_all) { return recv(NEAR, WORD, SIZE, MSG_WAITALL); }
CALL(do_recv_peek) { return recv(NEAR, WORD, SIZE, MSG_PEEK); }
CALL(do_recvmsg) { return recvmsg(NEAR, &(struct msghdr)MESSAGE, 0); }
CALL(do_recvmmsg) { return recvmmsg(NEAR, &(struct mmsghdr){.msg_hdr = MESSAGE}, 1, 0, NULL); }
CALL(do_write) { return write(NEAR, WORD, SIZE); }
CALL(do_writev) { return writev(NEAR, VECTOR, 1); }
CALL(do_pwritev2) { return pwritev2(NEAR, VECTOR, 1, -1, 0); }
CALL(do_send) { return send(NEAR, WORD, SIZE, 0); }
CALL(do_sendmsg) { return sendmsg(NEAR, &(struct msghdr)MESSAGE, 0); }
CALL(do_sendmmsg) { return sendmmsg(NEAR, &(struct mmsghdr){.msg_hdr = MESSAGE}, 1, 0); }
CALL(do_sendfile) { return sendfile(NEAR, s->extra, NULL, SIZE); }
CALL(do_splice) { return splice(NEAR, NULL, s->extra, NULL, SIZE, 0); }
CALL(do_tee) { return tee(NEAR, s->extra, SIZE, 0); }
CALL(do_accept) { return accept(NEAR, NULL, NULL); }
CALL(do_accept4) { return accept4(NEAR, NULL, NULL, SOCK_CLOEXEC); }
CALL(do_connect) { return zero_is_success(connect_socket(NEAR, FAR)); }
CALL(do_poll) { return poll(READABLE, 1, -1); }
CALL(do_poll_timed) { return poll(READABLE, 1, FOREVER_MS); }
CALL(do_poll_out) { return poll(&(struct pollfd){.fd = NEAR, .events = POLLOUT}, 1, -1); }
CALL(do_poll_epoll) { return poll(&(struct pollfd){.fd = s->extra, .events = POLLIN}, 1, -1); }
CALL(do_poll_nothing) { return poll(NULL, 0, -1); }
CALL(do_ppoll) { return ppoll(READABLE, 1, FOREVER, NO_SIGNALS); }
CALL(do_select) { return select(NEAR + 1, holding(&(fd_set){0}, NEAR), NULL, NULL, NULL); }
CALL(do_raw_select) { return syscall(SYS_select, NEAR + 1, holding(&(fd_set){0}, NEAR), NULL, NULL, NULL); }
CALL(do_pselect) { return pselect(NEAR + 1, holding(&(fd_set){0}, NEAR), NULL, NULL, FOREVER, NO_SIGNALS); }
CALL(do_epoll_wait) { return epoll_wait(s->extra, EVENT, 1, -1); }
CALL(do_epoll_pwait) { return epoll_pwait(s->extra, EVENT, 1, FOREVER_MS, NO_SIGNALS); }
CALL(do_epoll_pwait2) { return syscall(SYS_epoll_pwait2, s->extra, EVENT, 1, FOREVER, NULL, 0); }
CALL(do_nanosleep) { return nanosleep(FOREVER, NULL); }
CALL(do_raw_nanosleep) { return syscall(SYS_nanosleep, FOREVER, NULL); }
CALL(do_clock_nanosleep) { return as_errno(clock_nanosleep(CLOCK_BOOTTIME, 0, FOREVER, NULL)); }
CALL(do_pause) { return pause(); }
CALL(do_sigsuspend) { return sigsuspend(NO_SIGNALS); }
CALL(do_sigtimedwait) { return sigtimedwait(NO_SIGNALS, NULL, FOREVER); }
CALL(do_sem_wait) { return zero_is_success(sem_wait(&s->semaphore)); }
CALL(do_mutex_lock) { return as_errno(pthread_mutex_lock(&s->mutex)); }
CALL(do_join) { return as_errno(pthread_join(s->thread, NULL)); }
CALL(do_flock) { return zero_is_success(flock(NEAR, LOCK_EX)); }
CALL(do_waitpid) { return waitpid(s->extra, NULL, 0); }

CALL(do_sleep_until)
{
    struct timespec deadline = deadline_ms(CLOCK_REALTIME, FOREVER_MS);
    return as_errno(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL));
}

CALL(do_sem_timedwait)
{
    struct timespec deadline = deadline_ms(CLOCK_REALTIME, FOREVER_MS);
    return zero_is_success(sem_timedwait(&s->semaphore, &deadline));
}

CALL(do_futex)
{
    long result = syscall(SYS_futex, &s->word, FUTEX_WAIT_PRIVATE, 0, NULL);
    return result == 0 || errno == EAGAIN ? 1 : -1;
}

CALL(do_cond_wait)
{
    held_mutex(s);
    while (!s->word)
        CHECK_ZERO(pthread_cond_wait(&s->condition, &s->mutex));
    return as_errno(pthread_mutex_unlock(&s->mutex));
}

CALL(do_fgets)
{
    char line[2];
    return fgets(line, sizeof line, fdopen(NEAR, "r")) ? 1 : -1;
}

/* Letting a call finish */

STEP(feed) { CHECK_EQ(write(FAR, WORD, SIZE), SIZE); }
STEP(read_counter) { CHECK_EQ(read(FAR, WORD, SIZE), SIZE); }
STEP(arm) { OK(timerfd_settime(NEAR, 0, &(struct itimerspec){.it_value = span_ms(1)}, NULL)); }
STEP(dial) { connect_to(NEAR); }
STEP(answer) { OK(accept(FAR, NULL, NULL)); }
STEP(post) { OK(sem_post(&s->semaphore)); }
STEP(unlock) { CHECK_ZERO(pthread_mutex_unlock(&s->mutex)); }
STEP(unlock_file) { OK(flock(FAR, LOCK_UN)); }
STEP(notify) { held_mutex(s); s->word = 1; CHECK_ZERO(pthread_cond_signal(&s->condition)); unlock(s); }
STEP(wake) { s->word = 1; OK(syscall(SYS_futex, &s->word, FUTEX_WAKE_PRIVATE, 1)); }

STEP(drain)
{
    static char sink[64 * 1024];
    while (!s->finished)
        if (poll_one(FAR, POLLIN, 1))
            OK(read(FAR, sink, sizeof sink));
}

static const struct blocking_call calls[] = {
    {"read_pipe",           empty_pipe,         do_read,            feed,         RESTARTS},
    {"read_fifo",           empty_fifo,         do_read,            feed,         RESTARTS},
    {"read_unix",           empty_unix,         do_read,            feed,         RESTARTS},
    {"read_tcp",            empty_tcp,          do_read,            feed,         RESTARTS},
    {"read_tcp_timed",      timed_tcp,          do_read,            feed,         0},
    {"read_terminal",       empty_terminal,     do_read,            feed,         RESTARTS},
    {"read_eventfd",        empty_eventfd,      do_read,            feed,         RESTARTS},
    {"read_timerfd",        unarmed_timerfd,    do_read,            arm,          RESTARTS},
    {"readv",               empty_pipe,         do_readv,           feed,         RESTARTS},
    {"preadv2",             empty_unix,         do_preadv2,         feed,         RESTARTS},
    {"fgets",               empty_tcp,          do_fgets,           feed,         RESTARTS},
    {"recv_udp",            empty_udp,          do_recv,            feed,         RESTARTS},
    {"recv_waitall",        empty_tcp,          do_recv_all,        feed,         RESTARTS},
    {"recv_peek",           empty_tcp,          do_recv_peek,       feed,         RESTARTS},
    {"recvmsg",             empty_unix,         do_recvmsg,         feed,         RESTARTS},
    {"recvmmsg",            empty_udp,          do_recvmmsg,        feed,         RESTARTS},
    {"write_pipe",          full_pipe,          do_write,           drain,        RESTARTS},
    {"write_fifo",          full_fifo,          do_write,           drain,        RESTARTS},
    {"write_unix",          full_unix,          do_write,           drain,        RESTARTS},
    {"write_eventfd",       full_eventfd,       do_write,           read_counter, RESTARTS},
    {"writev",              full_unix,          do_writev,          drain,        RESTARTS},
    {"pwritev2",            full_pipe,          do_pwritev2,        drain,        RESTARTS},
    {"send",                full_unix,          do_send,            drain,        RESTARTS},
    {"send_timed",          timed_full_unix,    do_send,            drain,        0},
    {"sendmsg",             full_unix,          do_sendmsg,         drain,        RESTARTS},
    {"sendmmsg",            full_datagrams,     do_sendmmsg,        drain,        RESTARTS},
    {"sendfile",            file_and_full_unix, do_sendfile,        drain,        RESTARTS | NO_CANCEL},
    {"splice",              two_pipes,          do_splice,          feed,         RESTARTS | UNPARKED},
    {"tee",                 two_pipes,          do_tee,             feed,         RESTARTS | UNPARKED},
    {"accept",              tcp_listener,       do_accept,          dial,         RESTARTS},
    {"accept4",             unix_listener,      do_accept4,         dial,         RESTARTS},
    {"connect_unix",        full_backlog,       do_connect,         answer,       RESTARTS | UNPARKED},
    {"poll",                empty_tcp,          do_poll,            feed,         0},
    {"poll_timed",          empty_terminal,     do_poll_timed,      feed,         0},
    {"poll_out",            full_unix,          do_poll_out,        drain,        0},
    {"poll_epoll",          empty_epoll,        do_poll_epoll,      feed,         0},
    {"poll_nothing",        nothing,            do_poll_nothing,    NULL,         0},
    {"ppoll",               empty_eventfd,      do_ppoll,           feed,         0},
    {"select",              empty_pipe,         do_select,          feed,         0},
    {"raw_select",          empty_udp,          do_raw_select,      feed,         NO_CANCEL},
    {"pselect",             empty_unix,         do_pselect,         feed,         0},
    {"epoll_wait",          empty_epoll,        do_epoll_wait,      feed,         0},
    {"epoll_pwait",         empty_epoll,        do_epoll_pwait,     feed,         0},
    {"epoll_pwait2",        empty_epoll,        do_epoll_pwait2,    feed,         NO_CANCEL},
    {"nanosleep",           nothing,            do_nanosleep,       NULL,         0},
    {"raw_nanosleep",       nothing,            do_raw_nanosleep,   NULL,         NO_CANCEL},
    {"clock_nanosleep",     nothing,            do_clock_nanosleep, NULL,         0},
    {"sleep_until",         nothing,            do_sleep_until,     NULL,         0},
    {"pause",               nothing,            do_pause,           NULL,         0},
    {"sigsuspend",          nothing,            do_sigsuspend,      NULL,         0},
    {"sigtimedwait",        nothing,            do_sigtimedwait,    NULL,         0},
    {"futex",               nothing,            do_futex,           wake,         RESTARTS | NO_CANCEL},
    {"sem_wait",            semaphore,          do_sem_wait,        post,         RESTARTS},
    {"sem_wait_shared",     shared_semaphore,   do_sem_wait,        post,         RESTARTS | UNPARKED},
    {"sem_timedwait",       semaphore,          do_sem_timedwait,   post,         0},
    {"mutex_lock",          held_mutex,         do_mutex_lock,      unlock,       NO_EINTR | NO_CANCEL},
    {"cond_wait",           nothing,            do_cond_wait,       notify,       NO_EINTR},
    {"join",                waiting_thread,     do_join,            post,         NO_EINTR},
    {"flock",               locked_file,        do_flock,           unlock_file,  RESTARTS | NO_CANCEL | UNPARKED},
    {"waitpid",             waiting_child,      do_waitpid,         feed,         RESTARTS | UNPARKED},
};
/* clang-format on */

void add_call_cases(const char *prefix, void (*body)(void), bool (*applies)(const struct blocking_call *))
{
    for (int i = 0; i < LENGTH(calls); i++) {
        char *name;
        if (applies && !applies(&calls[i]))
            continue;
        OK(asprintf(&name, "%s_%s", prefix, calls[i].name));
        add_case(name, body, 0, &calls[i]);
    }
}
