#include "tests/model/scenario.h"

enum { MOST_ACTORS = 12, STACK_BYTES = 32 * 1024 };

/* A task or a thread. */
static struct actor {
    void (*body)(void);
    uint32_t finished;
    char stack[STACK_BYTES];
} actors[MOST_ACTORS];

static uint32_t actor_count;

struct acting_task {
    struct task task;
    struct actor *actor;
};

static bool take_interrupt(struct task *task)
{
    return fetch_and(&task->attention, ~(uint32_t)ATTEND_HOST) & ATTEND_HOST;
}

uint32_t was_kicked;

static void kick(struct carrier *carrier)
{
    (void)carrier;
    set_flag(&was_kicked);
}

void init_runtime(uint32_t workers)
{
    struct runtime_settings settings = {
        .workers = workers,
        .epoll_fd = EPOLL_FD,
        .token_fd = TOKEN_FD,
        .host = {.task_size = sizeof(struct acting_task), .interrupted = take_interrupt, .kick = kick},
    };
    check(runtime_init(&settings) == 0);
}

void start_workers(uint32_t workers)
{
    init_runtime(workers);
    for (uint32_t i = 0; i < workers; i++) {
        check(worker_start_another(workers));
        settle_down();
    }
}

static struct actor *new_actor(void (*body)(void))
{
    uint32_t index = fetch_add(&actor_count, 1);
    check(index < MOST_ACTORS);
    actors[index].body = body;
    return &actors[index];
}

static void act(struct actor *actor)
{
    actor->body();
    check(!actor->finished);
    model_close_stack(actor->stack, sizeof actor->stack);
    actor->finished = true;
}

static void run_task(struct task *task)
{
    act(((struct acting_task *)task)->actor);
}

struct task *spawn(void (*body)(void))
{
    struct actor *actor = new_actor(body);
    struct task *task = task_create(run_task, actor->stack + sizeof actor->stack, 0);
    ((struct acting_task *)task)->actor = actor;
    task_launch(task);
    return task;
}

static void run_thread(void *actor)
{
    act(actor);
    model_exit_thread();
}

void spawn_thread(void (*body)(void))
{
    struct actor *actor = new_actor(body);
    model_fence();
    model_start_thread(context_make(actor->stack + sizeof actor->stack, run_thread, actor));
}

void join_all(void)
{
    for (uint32_t i = 0; i < actor_count; i++)
        stall_until_set(&actors[i].finished);
}

void stall_until_set(const uint32_t *flag)
{
    model_block(flag, NEVER, __builtin_return_address(0));
}

void stall_until(uint64_t deadline)
{
    static const uint32_t never;
    model_block(&never, deadline, __builtin_return_address(0));
}

void set_flag(uint32_t *flag)
{
    store_relaxed(flag, 1);
}

void settle_down(void)
{
    stall_until(clock_now() + MICROSECOND);
}

bool bind_task(struct task *task)
{
    lock_acquire(&task->lock);
    bool bound = task->tid && task_bind(task);
    lock_release(&task->lock);
    if (bound)
        task_go_home(task);
    return bound;
}
