#include "tests/runtime/harness.h"

#include <asm/hwcap2.h>
#include <limits.h>
#include <sanitizer/asan_interface.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_TASKS = 40000 };

/* x86-64 keeps thread-local variables just below the thread pointer, which points at itself. */
struct task_memory {
    char stack[52 * 1024];
    char variables[8 * 1024];
    uintptr_t thread_pointer;
    char control_block[4 * 1024 - sizeof(uintptr_t)];
};

struct test_task {
    struct task task;
    void (*body)(intptr_t);
    intptr_t argument;
};

static struct task_memory *arena;
static uint32_t prepared, finished;
const char *first_failure;
int reactor_fds[2];

#ifdef __SANITIZE_ADDRESS__
/* ASan's own version is lost on any stack but a pthread's. This serves Criterion's longjmp on the main one.
 */
void __asan_handle_no_return(void)
{
    extern char *__libc_stack_end;
    char *frame = __builtin_frame_address(0);
    size_t depth = (uintptr_t)__libc_stack_end - (uintptr_t)frame;
    if (depth < 1 << 20)
        ASAN_UNPOISON_MEMORY_REGION(frame, depth);
}
#endif

/* A carrier ends inside its frames, whose red zones would outlive them. */
static void forget_frames(struct carrier *carrier)
{
    ASAN_UNPOISON_MEMORY_REGION((char *)carrier - CARRIER_STACK_BYTES, CARRIER_STACK_BYTES);
}

void forget_all_frames(void)
{
    for_each_carrier (carrier)
        forget_frames(carrier);
}

void check_failed(const char *what)
{
    const char *none = NULL;
    compare_swap(&first_failure, &none, what);
}

long try_init_runtime(struct runtime_settings settings)
{
    if (!arena)
        arena = mmap(NULL, MOST_TASKS * sizeof *arena, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arena == MAP_FAILED)
        return -ENOMEM;
    madvise(arena, MOST_TASKS * sizeof *arena, MADV_NOHUGEPAGE);
    settings.epoll_fd = reactor_fds[0] = epoll_create1(0);
    settings.token_fd = reactor_fds[1] = eventfd(0, EFD_NONBLOCK);
    settings.host.task_size = sizeof(struct test_task);
    settings.host.carrier_started = forget_frames;
    return runtime_init(&settings);
}

void init_runtime(struct runtime_settings settings)
{
    cr_assert_eq(try_init_runtime(settings), 0);
}

void start_runtime_with(struct runtime_settings settings)
{
    init_runtime(settings);
    cr_assert_eq(runtime_start(), 0);
}

void start_runtime(uint32_t workers)
{
    start_runtime_with((struct runtime_settings){
        .workers = workers,
        .has_tls_instruction = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE,
    });
}

void finish_runtime(void)
{
    join_all();
    nap_until(!task_after(task_self()));
    runtime_stop();
    forget_all_frames();
    runtime_release();
    close(reactor_fds[0]);
    close(reactor_fds[1]);
}

static void run_body(struct task *task)
{
    const struct test_task *self = (struct test_task *)task;
    self->body(self->argument);
    if (fetch_add(&finished, 1) + 1 == load_ordered(&prepared))
        futex_wake(&finished, 1, FUTEX_ANY_BITS);
}

struct task *prepare(void (*body)(intptr_t), intptr_t argument)
{
    uint32_t index = fetch_add(&prepared, 1);
    if (index >= MOST_TASKS)
        __builtin_trap();
    struct task_memory *memory = &arena[index];
    memory->thread_pointer = (uintptr_t)&memory->thread_pointer;
    struct test_task *task =
        (struct test_task *)task_create(run_body, memory->variables, memory->thread_pointer);
    task->body = body;
    task->argument = argument;
    return &task->task;
}

struct task *spawn(void (*body)(intptr_t), intptr_t argument)
{
    struct task *task = prepare(body, argument);
    task_launch(task);
    return task;
}

void spawn_many(void (*body)(intptr_t), int count)
{
    for (int i = 0; i < count; i++)
        spawn(body, i);
}

void join_all(void)
{
    for (uint32_t seen; (seen = load_ordered(&finished)) != load_ordered(&prepared);)
        futex_wait(&finished, seen, FUTEX_ANY_BITS, NEVER);
    cr_assert_null(first_failure, "%s", first_failure);
}

void run_task(uint32_t workers, void (*body)(intptr_t))
{
    start_runtime(workers);
    spawn(body, 0);
    finish_runtime();
}

void nap(uint64_t duration)
{
    task_wait(NULL, clock_now() + duration, WAIT_SLEEP, 0);
}

void await_parked(const struct task *task)
{
    nap_until(task_state_of(task) == TASK_PARKED);
}

void await_idle_workers(void)
{
    nap_until(load_ordered(&runtime.idle.sleepers) == load_ordered(&runtime.workers_started));
}

void count_up(uint32_t *counter)
{
    fetch_add(counter, 1);
    futex_wake(counter, INT_MAX, FUTEX_ANY_BITS);
}

void await_count(uint32_t *counter, uint32_t least)
{
    for (uint32_t seen; (seen = load_ordered(counter)) < least;)
        futex_wait(counter, seen, FUTEX_ANY_BITS, NEVER);
}

void spin_until_count(const uint32_t *counter, uint32_t least)
{
    while (load_acquire(counter) < least)
        cpu_relax();
}

void bind_self(void)
{
    struct task *task = task_self();
    lock_acquire(&task->lock);
    check(task_bind(task));
    lock_release(&task->lock);
    task_go_home(task);
}

struct counters total_counters(void)
{
    struct counters sum = {0};
    runtime_sum_counters(&sum);
    return sum;
}

uint32_t living_carriers(void)
{
    return load_acquire(&runtime.pool.living);
}
