#include "runtime/reactor.h"

#include "tests/runtime/harness.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

SUITE(reactor);

static int fds[2];
static struct resource ends[2];
static struct resource *const near = &ends[0];

static void start_with_sockets(uint32_t workers)
{
    start_runtime(workers);
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    for (int i = 0; i < 2; i++)
        resource_init(&ends[i], fds[i]);
}

/* A blocking read or write, by the protocol in resource.h. */
static long transfer(int end, uint32_t event, void *buffer, size_t size)
{
    struct resource *resource = &ends[end];
    for (;;) {
        uint64_t seen = resource_readiness(resource);
        long result =
            event == EPOLLIN ? sys(read, fds[end], buffer, size) : sys(write, fds[end], buffer, size);
        if (result == -EAGAIN) {
            resource_clear(resource, seen, event);
            result = resource_wait(resource, event, NEVER);
            if (result == WAIT_WOKEN && !(seen & READY_SHUTDOWN))
                continue;
            result = -EBADF;
        }
        resource_pass_on(resource, event);
        return result;
    }
}

static void expect_read(intptr_t result)
{
    char byte;
    check(transfer(0, EPOLLIN, &byte, 1) == result);
}

static void park_readers(int count, long result)
{
    for (int i = 0; i < count; i++)
        await_parked(spawn(expect_read, result));
}

Test(reactor, stale_clear_is_refused)
{
    start_with_sockets(1);
    uint64_t seen = resource_readiness(near);
    resource_signal(near, EPOLLIN);
    resource_clear(near, seen, EPOLLIN);
    cr_assert(resource_readiness(near) & EPOLLIN);
    resource_clear(near, resource_readiness(near), EPOLLIN);
    cr_assert_eq(resource_readiness(near) & READY_EVENTS, EPOLLOUT);
}

Test(reactor, wait_times_out_only_when_not_ready)
{
    start_with_sockets(1);
    cr_assert_eq(resource_wait(near, EPOLLIN, NEVER), WAIT_WOKEN);
    resource_clear(near, resource_readiness(near), EPOLLIN);
    cr_assert_eq(resource_wait(near, EPOLLIN, clock_now() + MILLISECOND), WAIT_TIMED_OUT);
    cr_assert(list_is_empty(&near->readers));
}

Test(reactor, reports_what_epoll_refuses)
{
    start_runtime(1);
    resource_init(near, open("/dev/null", O_RDONLY));
    cr_assert_eq(resource_wait(near, EPOLLIN, NEVER), -EPERM);
}

Test(reactor, one_edge_serves_many_readers)
{
    start_with_sockets(2);
    char bytes[40] = {0};
    park_readers(sizeof bytes, 1);
    cr_assert_eq(write(fds[1], bytes, sizeof bytes), sizeof bytes);
    finish_runtime();
}

Test(reactor, end_of_file_reaches_every_reader)
{
    start_with_sockets(2);
    park_readers(20, 0);
    close(fds[1]);
    finish_runtime();
}

/* The fd is still open, so the first reader finds nothing and clears the readiness again. */
Test(reactor, shutdown_reaches_every_reader)
{
    start_with_sockets(1);
    park_readers(40, -EBADF);
    resource_shut_down(near);
    finish_runtime();
}

Test(reactor, readers_follow_a_move)
{
    start_with_sockets(2);
    park_readers(3, 1);
    resource_move(near, dup(fds[0]));
    await_idle_workers();
    cr_assert_eq(write(fds[1], "abc", 3), 3);
    finish_runtime();
}

static void watch(intptr_t events)
{
    struct resource_waiter waiter;
    bool done = false;
    check(resource_watch(near, &waiter, events, resource_readiness(near), &done) == 0);
    check(task_wait(&done, NEVER, WAIT_POLL, 0) == WAIT_WOKEN);
    resource_unwatch(near, &waiter);
    check(resource_readiness(near) & (events | EPOLLHUP));
}

Test(reactor, event_wakes_every_watcher_that_wants_it)
{
    start_with_sockets(2);
    struct task *other = spawn(watch, EPOLLPRI);
    for (int i = 0; i < 40; i++)
        await_parked(spawn(watch, EPOLLIN));
    await_parked(other);
    cr_assert_eq(write(fds[1], "a", 1), 1);
    nap_until(task_after(task_self()) == other && !task_after(other));
    cr_assert_eq(task_state_of(other), TASK_PARKED);
    close(fds[1]);
    finish_runtime();
}

Test(reactor, watch_sees_an_event_from_before_it)
{
    start_with_sockets(1);
    struct resource_waiter waiter;
    bool done = false;
    uint64_t seen = resource_readiness(near);
    resource_signal(near, EPOLLIN);
    cr_assert_eq(resource_watch(near, &waiter, EPOLLIN, seen, &done), 0);
    cr_assert(done);
    resource_unwatch(near, &waiter);
    cr_assert(list_is_empty(&near->watchers));
}

Test(reactor, fd_that_nobody_heeds_is_muted_until_the_next_wait)
{
    start_with_sockets(1);
    park_readers(1, 1);
    cr_assert_eq(write(fds[1], "a", 1), 1);
    join_all();
    size_t sent = 0;
    nap_until(!(load_relaxed(&near->armed) & EPOLLIN) || (sent += write(fds[1], "b", 1), false));
    while (sent--)
        expect_read(1);
    park_readers(1, 1);
    cr_assert_eq(write(fds[1], "c", 1), 1);
    finish_runtime();
}

Test(reactor, unheeded_events_do_not_mute_those_that_a_task_awaits)
{
    start_with_sockets(1);
    cr_assert_eq(resource_wait(near, EPOLLOUT, NEVER), WAIT_WOKEN);
    park_readers(1, 1);
    for (int i = 0; i < 8; i++) {
        uint64_t seen = resource_readiness(near);
        char byte = 0;
        cr_assert(write(fds[0], &byte, 1) == 1 && read(fds[1], &byte, 1) == 1);
        nap_until(readiness_moved(seen, resource_readiness(near)));
    }
    cr_assert_eq(write(fds[1], "a", 1), 1);
    finish_runtime();
}

static uint32_t bytes_read;

static void read_and_count(intptr_t unused)
{
    (void)unused;
    expect_read(1);
    fetch_add(&bytes_read, 1);
}

static void spin_until_read(intptr_t count)
{
    worker_rouse_one();
    check(sys(write, fds[1], "a", 1) == 1);
    spin_until_count(&bytes_read, count);
}

/* Without the monitor, which would come to the rescue. */
Test(reactor, idle_worker_takes_the_events_that_a_spinning_one_leaves)
{
    init_runtime((struct runtime_settings){.workers = 2});
    cr_assert(worker_start_another(2) && worker_start_another(2));
    cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds), 0);
    resource_init(near, fds[0]);
    for (int round = 1; round <= 20; round++) {
        await_parked(spawn(read_and_count, 0));
        await_idle_workers();
        spawn(spin_until_read, round);
        join_all();
    }
    finish_runtime();
}

Test(reactor, event_in_flight_misses_a_reused_resource)
{
    init_runtime((struct runtime_settings){.workers = 1});
    cr_assert_eq(pipe(fds), 0);
    resource_init(near, fds[1]);
    cr_assert_eq(resource_wait(near, EPOLLOUT, NEVER), WAIT_WOKEN);
    struct reactor_batch batch;
    reactor_poll(&batch, 8, 0);
    cr_assert_eq(batch.count, 1);
    resource_shut_down(near);
    resource_init(near, fds[0]);
    uint64_t before = resource_readiness(near);
    cr_assert_not(reactor_dispatch(&batch));
    cr_assert_eq(resource_readiness(near), before);
}

Test(reactor, token_ends_one_poll)
{
    init_runtime((struct runtime_settings){.workers = 1});
    struct reactor_batch batch;
    for (int i = 0; i < 2; i++) {
        reactor_send_token();
        reactor_poll(&batch, 8, NEVER);
        cr_assert(reactor_dispatch(&batch));
        reactor_poll(&batch, 8, 100 * MICROSECOND);
        cr_assert_eq(batch.count, 0);
    }
}

Test(reactor, fds_can_be_renumbered_under_a_sleeping_worker)
{
    start_with_sockets(1);
    park_readers(1, 1);
    for (size_t i = 0; i < COUNT_OF(reactor_fds); i++) {
        await_idle_workers();
        int old = reactor_fds[i];
        reactor_renumber(old, reactor_fds[i] = dup(old));
        close(old);
    }
    cr_assert_eq(write(fds[1], "ab", 2), 2);
    spawn(expect_read, 1);
    finish_runtime();
}

enum { STREAM_BYTES = 2 << 20 };

/* Tasks 0 and 1 read their ends, while 2 and 3 write to them. */
static void stream(intptr_t index)
{
    bool reading = index < 2;
    uint8_t buffer[3001] = {0};
    for (long at = 0, count; at < STREAM_BYTES; at += count) {
        long size = LESSER((long)sizeof buffer, STREAM_BYTES - at);
        for (long i = 0; i < size && !reading; i++)
            buffer[i] = (at + i) % 251;
        count = transfer(index % 2, reading ? EPOLLIN : EPOLLOUT, buffer, size);
        check(count > 0);
        for (long i = 0; i < count; i++)
            check(buffer[i] == (at + i) % 251);
    }
}

Test(reactor, carries_both_directions_at_once)
{
    for (uint32_t workers = 1; workers <= 4; workers *= 4) {
        start_with_sockets(workers);
        spawn_many(stream, 4);
        join_all();
        for (int i = 0; i < 2; i++)
            resource_shut_down(&ends[i]);
        finish_runtime();
    }
}
