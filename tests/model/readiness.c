/* The readiness word and the lists of waiters. The worker dispatches the events. */
#include "runtime/reactor.h"
#include "tests/model/scenario.h"

static struct resource pipe_end;

/* A resource that is registered already, so that only new edges are reported. */
static void start_with_pipe(uint32_t workers)
{
    start_workers(workers);
    resource_init(&pipe_end, PIPE_FD);
    struct resource_waiter waiter;
    bool done = false;
    check(resource_watch(&pipe_end, &waiter, EPOLLIN, 0, &done) == 0);
    resource_unwatch(&pipe_end, &waiter);
}

/* Returns whether it got a byte. */
static bool try_to_read(uint64_t deadline)
{
    bool got = false;
    for (long waited = WAIT_WOKEN; waited == WAIT_WOKEN;
         waited = resource_wait(&pipe_end, EPOLLIN, deadline)) {
        uint64_t seen = resource_readiness(&pipe_end);
        got = sys(read, PIPE_FD, NULL, 1) == 1;
        if (got)
            break;
        resource_clear(&pipe_end, seen, EPOLLIN);
    }
    resource_pass_on(&pipe_end, EPOLLIN);
    return got;
}

static void read_one(void)
{
    check(try_to_read(NEVER));
}

static void write_one(void)
{
    sys(write, PIPE_FD, NULL, 1);
}

static void write_two(void)
{
    write_one();
    write_one();
}

SCENARIO(event_races_with_a_reader, 4)
{
    start_with_pipe(1);
    spawn_thread(write_two);
    read_one();
    read_one();
}

SCENARIO(event_races_with_a_watcher, 4)
{
    start_with_pipe(1);
    spawn_thread(write_one);
    for (;;) {
        uint64_t seen = resource_readiness(&pipe_end);
        if (sys(read, PIPE_FD, NULL, 1) == 1)
            return;
        struct resource_waiter waiter;
        bool done = false;
        check(resource_watch(&pipe_end, &waiter, EPOLLIN, seen, &done) == 0);
        task_wait(&done, NEVER, WAIT_POLL, 0);
        resource_unwatch(&pipe_end, &waiter);
    }
}

SCENARIO(readers_pass_an_event_on, 2)
{
    start_with_pipe(1);
    spawn(read_one);
    spawn_thread(write_two);
    read_one();
    join_all();
}

SCENARIO(muting_races_with_a_reader, 3)
{
    start_with_pipe(1);
    for (int i = 0; i < 2; i++) {
        write_one();
        settle_down();
    }
    spawn_thread(write_two);
    for (int i = 0; i < 4; i++)
        read_one();
    spawn_thread(write_one);
    read_one();
}

static void wake_a_worker_and_read(void)
{
    worker_rouse_one();
    read_one();
}

SCENARIO(events_and_tokens_race_with_standing_by, 2)
{
    start_with_pipe(2);
    spawn(wake_a_worker_and_read);
    spawn(wake_a_worker_and_read);
    spawn_thread(write_two);
    join_all();
}

static uint64_t deadline;

static void read_or_time_out(void)
{
    if (try_to_read(deadline))
        write_one();
}

SCENARIO(reader_that_times_out_passes_an_event_on, 2)
{
    start_with_pipe(2);
    deadline = clock_now() + MILLISECOND;
    spawn(read_or_time_out);
    settle_down();
    spawn(read_one);
    stall_until(deadline);
    write_one();
    join_all();
}

static void read_in_vain(void)
{
    check(!try_to_read(NEVER));
}

SCENARIO(shutdown_races_with_readers, 3)
{
    start_with_pipe(1);
    spawn(read_in_vain);
    spawn(read_in_vain);
    resource_shut_down(&pipe_end);
    join_all();
}

SCENARIO(move_races_with_a_reader, 3)
{
    start_with_pipe(1);
    spawn(read_one);
    spawn_thread(write_one);
    resource_move(&pipe_end, PIPE_FD);
    join_all();
}

SCENARIO(renumbering_races_with_a_reader, 3)
{
    start_with_pipe(1);
    spawn(read_one);
    reactor_renumber(EPOLL_FD, DUPLICATE_EPOLL_FD);
    kernel_closed_fd = EPOLL_FD;
    write_one();
    join_all();
}
