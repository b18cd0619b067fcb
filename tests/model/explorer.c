/* A depth-first search by replay, which skips the states that it has searched from before. */
#include "tests/model/explorer.h"

#include "runtime/arch/x86_64/cpu.h"
#include "runtime/clock.h"
#include "tests/model/memory.h"

#include <asm/hwcap2.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>

enum { MOST_STEPS = 20000, VISITED_SLOTS = 1 << 20, BUDGET_BITS = 0xf, STACK_BYTES = 64 * 1024 };

#define START_TIME SECOND
#define HORIZON (START_TIME + 10 * SECOND)
/* Deadlines this close together pass together. It covers the wheel's rounding. */
#define TIMER_SLACK (10 * MICROSECOND)

static struct thread {
    struct context *context;
    uintptr_t gs;
    const uint32_t *flag; /* NULL unless it is blocked */
    uint64_t deadline;
} threads[MODEL_THREADS];

/* The choices of the present execution. The first `planned` are replayed. */
static struct choice {
    int taken, options;
    const void *site;
} trail[MOST_STEPS];
static int planned, chosen;

static struct turn {
    const char *ending;
    const void *site;
    int thread, next, delay;
} turns[MOST_STEPS];
static int turn_count;

static uint64_t visited[VISITED_SLOTS]; /* a fingerprint, and the preemptions that were left */

static struct context *explorer;
static int self, thread_count, budget, steps;
static uint64_t now;
static bool ended, has_gs_instruction;
static const char *failure;

static _Noreturn void end_execution(void)
{
    ended = true;
    context_switch(&threads[self].context, explorer);
    __builtin_unreachable();
}

_Noreturn void model_fail(const char *what)
{
    failure = what;
    end_execution();
}

static void end_if_visited(void)
{
    if (chosen < planned)
        return;
    uint64_t state = mix(memory_fingerprint(), now), *slot = &visited[(state >> 32) % VISITED_SLOTS];
    if ((*slot ^ state) <= BUDGET_BITS && (int)(*slot & BUDGET_BITS) >= budget)
        end_execution();
    *slot = (state & ~(uint64_t)BUDGET_BITS) | budget;
}

static int choose(int options, const void *site)
{
    if (options == 1)
        return 0;
    if (chosen == planned)
        trail[planned++] = (struct choice){0, options, site};
    if (trail[chosen].options != options || trail[chosen].site != site)
        model_fail("a replay went another way: something escapes the instrumentation");
    return trail[chosen++].taken;
}

static bool plan_next_execution(void)
{
    while (planned && ++trail[planned - 1].taken == trail[planned - 1].options)
        planned--;
    return planned;
}

static bool can_run(const struct thread *thread)
{
    return !thread->flag || *thread->flag || thread->deadline <= now;
}

/* In the order of their turns, which puts the running thread last. */
static int list_runnable(int runnable[MODEL_THREADS])
{
    int count = 0;
    for (int i = self + 1; i <= self + thread_count; i++) {
        int thread = i < thread_count ? i : i - thread_count;
        if (can_run(&threads[thread]))
            runnable[count++] = thread;
    }
    return count;
}

static void take_step(const void *site)
{
    if (++steps == MOST_STEPS)
        model_fail("no end in sight: too many steps");
    memory_observe((uintptr_t)site);
}

static void switch_to(int next, int delay, const char *ending, const void *site)
{
    if (next == self)
        return;
    turns[turn_count++] = (struct turn){ending, site, self, next, delay};
    context_switch(&threads[self].context, explorer);
}

void model_allow_preemption(const void *site)
{
    take_step(site);
    int runnable[MODEL_THREADS], others = budget ? list_runnable(runnable) - 1 : 0;
    if (!others)
        return;
    end_if_visited();
    int option = choose(1 + others * (1 + memory_delays()), site);
    if (!option--)
        return;
    budget--;
    switch_to(runnable[option % others], option / others, "is preempted", site);
}

void model_spin(const void *site)
{
    take_step(site);
    model_fence();
    int runnable[MODEL_THREADS], others = list_runnable(runnable) - 1;
    int option = choose(budget && others ? others : 1, site);
    budget -= option != 0;
    switch_to(runnable[option], 0, "spins", site);
}

static uint64_t next_deadline(void)
{
    uint64_t earliest = NEVER;
    for (int i = 0; i < thread_count; i++)
        if (!can_run(&threads[i]))
            earliest = LESSER(earliest, threads[i].deadline);
    return earliest;
}

uint64_t model_next_deadline(void)
{
    memory_observe(next_deadline());
    return next_deadline();
}

static void pass_time(void)
{
    uint64_t earliest = next_deadline();
    if (earliest > HORIZON)
        model_fail("deadlock");
    now = earliest + TIMER_SLACK;
}

void model_block(const uint32_t *flag, uint64_t deadline, const void *site)
{
    struct thread *thread = &threads[self];
    thread->flag = flag;
    thread->deadline = deadline;
    if (!can_run(thread)) {
        take_step(site);
        model_fence();
        end_if_visited();
        int runnable[MODEL_THREADS], count;
        while (!(count = list_runnable(runnable)))
            pass_time();
        switch_to(runnable[choose(count, site)], 0, "blocks", site);
    }
    thread->flag = NULL;
}

_Noreturn void model_exit_thread(void)
{
    static const uint32_t never;
    for (;;)
        model_block(&never, NEVER, __builtin_return_address(0));
}

int model_start_thread(struct context *context)
{
    if (thread_count == MODEL_THREADS)
        model_fail("too many threads");
    if (thread_count)
        memory_share();
    threads[thread_count] = (struct thread){.context = context, .gs = threads[self].gs};
    return thread_count++;
}

int model_self(void)
{
    return self;
}

uint64_t model_now(void)
{
    memory_observe(now);
    return now;
}

void model_set_gs(uintptr_t base)
{
    threads[self].gs = base;
    if (has_gs_instruction)
        __asm__ volatile("wrgsbase %0" ::"r"(base) : "memory");
    else
        cpu_set_carrier((struct carrier *)base, false);
}

static void run_scenario(void *scenario)
{
    ((const struct scenario *)scenario)->run();
    end_execution();
}

static void execute(const struct scenario *scenario, int preemptions)
{
    static char stack[STACK_BYTES];
    memory_reset();
    self = thread_count = chosen = turn_count = steps = ended = 0;
    budget = preemptions;
    now = START_TIME;
    model_start_thread(context_make(stack + sizeof stack, run_scenario, (void *)scenario));
    for (;;) {
        memory_enter(self);
        model_set_gs(threads[self].gs);
        context_switch(&explorer, threads[self].context);
        if (ended)
            return;
        memory_leave(turns[turn_count - 1].delay);
        self = turns[turn_count - 1].next;
    }
}

static void on_crash(int signal)
{
    model_fail(strsignal(signal));
}

static void catch_crashes(void)
{
    static char stack[STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &(struct sigaction){.sa_handler = on_crash, .sa_flags = SA_ONSTACK}, NULL);
}

/* Newly found shared words are new places for a preemption, so a search that finds any is repeated. */
struct verdict explore(const struct scenario *scenario, int preemptions)
{
    has_gs_instruction = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
    catch_crashes();
    for (struct verdict verdict = {0};;) {
        memset(visited, 0, sizeof visited);
        verdict.executions = 0;
        do {
            execute(scenario, verdict.preemptions);
            verdict.executions++;
        } while (!failure && plan_next_execution());
        verdict.failure = failure;
        bool complete = !memory_learn_sharing() || !verdict.preemptions;
        if (failure || (complete && verdict.preemptions == preemptions))
            return verdict;
        verdict.preemptions += complete;
    }
}

void print_schedule(void)
{
    enum { MOST_SHOWN = 100 };
    extern const char __executable_start[];
    for (const struct turn *turn = turns; turn < turns + LESSER(turn_count, MOST_SHOWN); turn++)
        printf("    thread %d %s at %#tx%s\n", turn->thread, turn->ending,
               (const char *)turn->site - 1 - __executable_start, turn->delay ? ", with stores unseen" : "");
    printf("    thread %d runs last; `addr2line -fipe PROGRAM ADDRESS...` names the places\n", self);
}
