/* What scenarios are written with. A scenario runs as the first task, and passes by returning. */
#pragma once

#include "runtime/futex.h"
#include "tests/model/kernel.h"
#include "tests/model/model.h"

#define TEXT_OF(x) #x
#define PLACE(line) __FILE__ ":" TEXT_OF(line)
#define check(condition) ((condition) ? (void)0 : model_fail(PLACE(__LINE__) ": " #condition))

void init_runtime(uint32_t workers);
extern uint32_t was_kicked;

/* Without the monitor, which would cover up a lost wake-up. Returns when the workers sleep. */
void start_workers(uint32_t workers);

struct task *spawn(void (*body)(void));

/* A kernel thread that the runtime does not know. */
void spawn_thread(void (*body)(void));

/* Waits for all of both kinds, without the runtime's help. */
void join_all(void);

/* These block the kernel thread behind the runtime's back, which to the runtime looks like computing. */
void stall_until_set(const uint32_t *flag);
void stall_until(uint64_t deadline);
void set_flag(uint32_t *flag);

/* Lets every other thread run until it blocks. */
void settle_down(void);

/* False if the task has exited. */
bool bind_task(struct task *task);
