#include "tests/differential/operations.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <sys/uio.h>

enum { LARGEST = 1 << 19, HASH_FACTOR = 31, PROCESS_SIGNAL = SIGHUP, WATCHER = FIRST_SLOT + SLOTS };
#define PICK(step, ...) (((int[]){__VA_ARGS__})[(step)->choice % LENGTH(((int[]){__VA_ARGS__}))])

/* What each slot holds: the two ends of one object are n and -n, and a closed slot is 0. */
static int ends[FIRST_SLOT + SLOTS];
static char *outgoing;
static char incoming[LARGEST];
static __thread volatile unsigned long handled;

static void note_signal(int number)
{
    handled += 1UL << number % 8 * 8;
}

unsigned long handlers_run(void)
{
    return handled;
}

int feeder_of(int fd)
{
    if (ends[fd] == 0 || is_nonblocking(fd) || poll_one(fd, POLLIN, 0) != 0)
        return -1;
    for (int other = FIRST_SLOT; other < FIRST_SLOT + SLOTS; other++)
        if (ends[other] == -ends[fd])
            return other;
    return -1;
}

static void mix(struct step *step, unsigned long value)
{
    step->detail = step->detail * HASH_FACTOR + value;
}

/* The descriptor table */

static void place(int fd, int slot, int end)
{
    OK(dup2(fd, slot));
    OK(close(fd));
    ends[slot] = end;
}

static struct channel any_channel(unsigned choice)
{
    int fds[2];
    switch (choice % 12) {
    case 0:
        return pipe_channel();
    case 1:
        OK(pipe2(fds, O_DIRECT));
        return (struct channel){fds[0], fds[1]};
    case 2:
        return fifo_channel();
    case 3:
        return unix_channel_of(SOCK_DGRAM);
    case 4:
        return unix_channel_of(SOCK_SEQPACKET);
    case 5:
        fds[0] = OK(eventfd(0, 0));
        return (struct channel){fds[0], OK(dup(fds[0]))};
    case 6:
        return (struct channel){pattern_file(LARGEST / 8), OK(open("/dev/null", O_RDWR))};
    default:
        return unix_channel();
    }
}

/* Neighbouring slots get the two ends, so that most descriptors keep their peer. */
static long do_open(struct step *step)
{
    static int objects;
    struct channel channel = any_channel(step->choice);
    place(channel.near, step->fd, ++objects);
    place(channel.far, step->fd ^ 1, -objects);
    return channel.near;
}

static long do_close(struct step *step)
{
    ends[step->fd] = 0;
    return close(step->fd);
}

static long do_dup2(struct step *step)
{
    long result = dup2(step->fd, step->other_fd);
    if (result >= 0)
        ends[step->other_fd] = ends[step->fd];
    return result;
}

static long do_pass(struct step *step)
{
    if (fcntl(step->fd, F_GETFD) < 0)
        return -1;
    struct channel carrier = unix_channel();
    send_fd(carrier.far, step->fd);
    int copy = receive_fd(carrier.near);
    place(copy, step->other_fd, ends[step->fd]);
    OK(close(carrier.near));
    OK(close(carrier.far));
    return copy;
}

static long do_setfl(struct step *step)
{
    step->detail = fcntl(step->fd, F_GETFL);
    return fcntl(step->fd, F_SETFL, PICK(step, 0, 0, O_NONBLOCK));
}

static long do_fionbio(struct step *step)
{
    return ioctl(step->fd, FIONBIO, &PICK(step, 0, 0, 1));
}

static long do_shutdown(struct step *step)
{
    return shutdown(step->fd, PICK(step, SHUT_RD, SHUT_WR, SHUT_RDWR));
}

/* Input and output */

static long received(struct step *step, long count)
{
    for (long i = 0; i < count && (size_t)i < step->size; i++)
        mix(step, incoming[i]);
    return count;
}

static char *data_for(const struct step *step)
{
    return outgoing + (uint8_t)step->choice;
}

static struct iovec *in_two(char *bytes, const struct step *step)
{
    static struct iovec parts[2];
    size_t first = step->choice % (step->size + 1);
    parts[0] = (struct iovec){bytes, first};
    parts[1] = (struct iovec){bytes + first, step->size - first};
    return parts;
}

static long do_read(struct step *step)
{
    return received(step, read(step->fd, incoming, step->size));
}

static long do_readv(struct step *step)
{
    return received(step, readv(step->fd, in_two(incoming, step), 2));
}

static long do_recv(struct step *step)
{
    return received(step,
                    recv(step->fd, incoming, step->size,
                         PICK(step, 0, MSG_PEEK, MSG_DONTWAIT, MSG_WAITALL, MSG_WAITALL | MSG_DONTWAIT)));
}

static long do_recvmsg(struct step *step)
{
    struct msghdr message = {.msg_iov = in_two(incoming, step), .msg_iovlen = 2};
    long count = received(step, recvmsg(step->fd, &message, PICK(step, 0, MSG_WAITALL)));
    mix(step, message.msg_flags);
    return count;
}

static long do_write(struct step *step)
{
    return write(step->fd, data_for(step), step->size);
}

static long do_writev(struct step *step)
{
    return writev(step->fd, in_two(data_for(step), step), 2);
}

static long do_send(struct step *step)
{
    return send(step->fd, data_for(step), step->size, PICK(step, 0, MSG_DONTWAIT, MSG_NOSIGNAL));
}

static long with_timeout(struct step *step, int option, long (*perform)(struct step *))
{
    if (setsockopt(step->fd, SOL_SOCKET, option, &(struct timeval){0, 1}, sizeof(struct timeval)) < 0)
        return -1;
    long result = perform(step);
    set_timeout_ms(step->fd, option, 0);
    return result;
}

static long do_timed_read(struct step *step)
{
    return with_timeout(step, SO_RCVTIMEO, do_read);
}

static long do_timed_write(struct step *step)
{
    return with_timeout(step, SO_SNDTIMEO, do_write);
}

/* Readiness */

static long poll_two(struct step *step, int timeout_ms)
{
    struct pollfd fds[] = {{step->fd, PICK(step, POLLIN, POLLOUT, POLLIN | POLLRDHUP, 0), 0},
                           {step->other_fd, PICK(step, POLLIN, POLLOUT, POLLPRI), 0}};
    long ready = poll(fds, LENGTH(fds), timeout_ms);
    mix(step, fds[0].revents << 16 | fds[1].revents);
    return ready;
}

static long do_poll(struct step *step)
{
    return poll_two(step, -1);
}

static long do_timed_poll(struct step *step)
{
    return poll_two(step, (int)(step->size % 2));
}

static long do_poll_input(struct step *step)
{
    struct pollfd entry = {step->fd, POLLIN, 0};
    long ready = ppoll(&entry, 1, NULL, NULL);
    mix(step, entry.revents);
    return ready;
}

static long select_with(struct step *step, bool or_output)
{
    fd_set readable = {0};
    fd_set writable = {0};
    FD_SET(step->fd, &readable);
    if (or_output)
        FD_SET(step->other_fd, &writable);
    long ready = select(WATCHER, &readable, &writable, NULL, NULL);
    mix(step, FD_ISSET(step->fd, &readable) * 2 + FD_ISSET(step->other_fd, &writable));
    return ready;
}

static long do_select(struct step *step)
{
    return select_with(step, true);
}

static long do_select_input(struct step *step)
{
    return select_with(step, false);
}

static long do_epoll_ctl(struct step *step)
{
    struct epoll_event event = {PICK(step, EPOLLIN, EPOLLIN | EPOLLET, EPOLLOUT | EPOLLONESHOT, EPOLLRDHUP),
                                {.fd = step->fd}};
    return epoll_ctl(WATCHER, PICK(step, EPOLL_CTL_ADD, EPOLL_CTL_MOD, EPOLL_CTL_DEL), step->fd, &event);
}

static long do_epoll_wait(struct step *step)
{
    struct epoll_event events[SLOTS * SLOTS];
    long ready = epoll_wait(WATCHER, events, LENGTH(events), -1);
    for (long i = 0; i < ready; i++)
        step->detail += (unsigned long)events[i].events << events[i].data.fd;
    return ready;
}

/* Signals. PROCESS_SIGNAL is blocked everywhere, so that the kernel has no choice of thread. */

static int thread_signal(const struct step *step)
{
    return PICK(step, SIGUSR1, SIGUSR2, SIGRTMIN + 1, SIGPIPE);
}

static sigset_t all_but_rescue(void)
{
    sigset_t set;
    sigfillset(&set);
    sigdelset(&set, RESCUE_SIGNAL);
    return set;
}

static long do_sigprocmask(struct step *step)
{
    sigset_t set = only_signal(thread_signal(step));
    step->detail = is_blocked(thread_signal(step));
    return sigprocmask(step->fd % 2 ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

static long do_raise(struct step *step)
{
    return raise(thread_signal(step));
}

static long do_pthread_kill(struct step *step)
{
    return pthread_kill(step->other_actor, thread_signal(step));
}

static long do_kill(struct step *step)
{
    return sigqueue(getpid(), PROCESS_SIGNAL, (union sigval){step->fd});
}

static long do_sigpending(struct step *step)
{
    return is_pending(thread_signal(step)) * 2 + is_pending(PROCESS_SIGNAL);
}

static long do_sigwaitinfo(struct step *step)
{
    sigset_t set = all_but_rescue();
    siginfo_t info = {0};
    long number = sigwaitinfo(&set, &info);
    mix(step, info.si_code);
    return number;
}

static long do_signalfd(struct step *step)
{
    sigset_t set = all_but_rescue();
    struct signalfd_siginfo info = {0};
    int fd = OK(signalfd(-1, &set, PICK(step, 0, SFD_NONBLOCK)));
    long count = read(fd, &info, sizeof info);
    mix(step, info.ssi_signo);
    OK(close(fd));
    return count;
}

static long do_masked_ppoll(struct step *step)
{
    sigset_t set = only_signal(RESCUE_SIGNAL);
    sigaddset(&set, thread_signal(step));
    return ppoll(&(struct pollfd){step->fd, POLLIN, 0}, 1, &(struct timespec){0, 1000}, &set);
}

#define OPERATION(name, waiting, weight)                                                                     \
    {                                                                                                        \
#name, do_##name, waiting, weight                                                                    \
    }
static const struct operation operations[] = {
    OPERATION(open, RETURNS, 6),          OPERATION(close, RETURNS, 1),
    OPERATION(dup2, RETURNS, 1),          OPERATION(pass, RETURNS, 1),
    OPERATION(setfl, RETURNS, 2),         OPERATION(fionbio, RETURNS, 1),
    OPERATION(shutdown, RETURNS, 1),      OPERATION(read, READS, 8),
    OPERATION(readv, READS, 3),           OPERATION(recv, MAY_BLOCK, 4),
    OPERATION(recvmsg, MAY_BLOCK, 2),     OPERATION(write, MAY_BLOCK, 6),
    OPERATION(writev, MAY_BLOCK, 3),      OPERATION(send, MAY_BLOCK, 3),
    OPERATION(timed_read, RETURNS, 1),    OPERATION(timed_write, RETURNS, 1),
    OPERATION(poll, MAY_BLOCK, 3),        OPERATION(timed_poll, RETURNS, 2),
    OPERATION(poll_input, READS, 3),      OPERATION(select, MAY_BLOCK, 2),
    OPERATION(select_input, READS, 2),    OPERATION(epoll_ctl, RETURNS, 3),
    OPERATION(epoll_wait, MAY_BLOCK, 3),  OPERATION(sigprocmask, RETURNS, 4),
    OPERATION(raise, RETURNS, 2),         OPERATION(pthread_kill, RETURNS, 3),
    OPERATION(kill, RETURNS, 1),          OPERATION(sigpending, RETURNS, 2),
    OPERATION(sigwaitinfo, MAY_BLOCK, 1), OPERATION(signalfd, MAY_BLOCK, 1),
    OPERATION(masked_ppoll, RETURNS, 2),
};

const struct operation *choose_operation(unsigned random)
{
    int total = 0;
    for (int i = 0; i < LENGTH(operations); i++)
        total += operations[i].weight;
    const struct operation *chosen = operations;
    for (int left = (int)(random % total); left >= chosen->weight; chosen++)
        left -= chosen->weight;
    return chosen;
}

void prepare_operations(void)
{
    const int numbers[] = {SIGUSR1, SIGUSR2, SIGRTMIN + 1, SIGPIPE, PROCESS_SIGNAL};
    for (int i = 0; i < LENGTH(numbers); i++) {
        struct sigaction action = {.sa_handler = note_signal};
        sigfillset(&action.sa_mask);
        OK(sigaction(numbers[i], &action, NULL));
    }
    block_signal(PROCESS_SIGNAL);
    outgoing = pattern(LARGEST + UINT8_MAX);
    int watcher = OK(epoll_create1(0));
    OK(dup2(watcher, WATCHER));
    OK(close(watcher));
    for (int slot = FIRST_SLOT; slot < FIRST_SLOT + SLOTS; slot += 2)
        do_open(&(struct step){.fd = slot, .choice = random()});
}
