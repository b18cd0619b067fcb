/* The model checker runs the whole runtime, unchanged, on a simulated kernel and a simulated x86 memory.
 *
 * Kernel threads are coroutines. The runtime, the kernel and the scenarios are compiled with TSan's
 * instrumentation, but memory.c answers its calls, and so sees every load and store. explorer.c runs a
 * scenario under every schedule that has at most a given number of preemptions:
 *
 *  - A thread can be preempted before a system call, or an atomic operation on a word that threads share.
 *  - A preempted thread may leave its latest stores in its store buffer, unseen by the others.
 *  - When a thread blocks, any other may run next. When it spins, the others take turns.
 *  - Time passes only while every thread is blocked. To race with a timeout, sleep until its deadline.
 *
 * This is the interface for instrumented code. */
#pragma once

#include "runtime/base.h"

enum { MODEL_THREADS = 8 };

struct context;

/* Returns the new thread's index. The scenario itself is thread 0. */
int model_start_thread(struct context *context);
_Noreturn void model_exit_thread(void);
int model_self(void);
void model_set_gs(uintptr_t base);

void model_allow_preemption(const void *site);
void model_spin(const void *site);

/* Blocks the thread until *flag is not 0, or the deadline has passed. */
void model_block(const uint32_t *flag, uint64_t deadline, const void *site);
uint64_t model_now(void);
/* The earliest of the blocked threads'. */
uint64_t model_next_deadline(void);

void model_fence(void);
void model_fence_all_threads(void);

/* From now on, only code that runs on this stack may touch it. */
void model_close_stack(const void *start, size_t size);

_Noreturn void model_fail(const char *what);

struct scenario {
    const char *name;
    void (*run)(void);
    int preemptions;
};

/* The linker gathers the scenarios into one array. */
#define SCENARIO(name, preemptions)                                                                          \
    static void name(void);                                                                                  \
    static const struct scenario scenario_##name                                                             \
        __attribute__((used, section("scenarios"), aligned(8))) = {#name, name, preemptions};                \
    static void name(void)
