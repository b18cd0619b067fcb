/* Runs the runtime inside a Criterion test. The test's own thread is the first task, at home on the first
 * carrier. Only it may call libc or Criterion: other tasks use check() and sys(). */
#pragma once

#include "runtime/futex.h"
#include "runtime/sched.h"

#include <criterion/criterion.h>

#define TIME_LIMIT 30 /* seconds */
#define SUITE(name) TestSuite(name, .timeout = TIME_LIMIT)

#define TEXT_OF(x) #x
#define PLACE(line) __FILE__ ":" TEXT_OF(line)

/* Any task. The first failure is reported by join_all. */
#define check(condition) ((condition) ? (void)0 : check_failed(PLACE(__LINE__) ": " #condition))
void check_failed(const char *what);
extern const char *first_failure;

/* runtime_init and runtime_start. The harness supplies the fds, `task_size` and `carrier_started`. */
long try_init_runtime(struct runtime_settings settings);
void init_runtime(struct runtime_settings settings);
void start_runtime_with(struct runtime_settings settings);
void start_runtime(uint32_t workers);
extern int reactor_fds[2];

/* Joins every task, stops the runtime and releases it. */
void finish_runtime(void);

/* Tells ASan that the carriers' stacks are no longer in use. */
void forget_all_frames(void);

/* A task with a stack and a TLS block of its own. */
struct task *prepare(void (*body)(intptr_t), intptr_t argument);
struct task *spawn(void (*body)(intptr_t), intptr_t argument);
/* Their arguments count from 0. */
void spawn_many(void (*body)(intptr_t), int count);
void join_all(void);

/* Runs one task in a runtime of its own. */
void run_task(uint32_t workers, void (*body)(intptr_t));

void nap(uint64_t duration);

/* For what happens without a wake-up to announce it. The suite's time limit bounds the wait. */
#define nap_until(condition)                                                                                 \
    while (!(condition))                                                                                     \
    nap(200 * MICROSECOND)

void await_parked(const struct task *task);
void await_idle_workers(void);

/* A counter that tasks can wait on. */
void count_up(uint32_t *counter);
void await_count(uint32_t *counter, uint32_t least);

/* Keeps the carrier busy, without entering the runtime. */
void spin_until_count(const uint32_t *counter, uint32_t least);

void bind_self(void);
struct counters total_counters(void);
uint32_t living_carriers(void);
