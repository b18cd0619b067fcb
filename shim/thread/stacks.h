/* Threads' stacks, which decide what a thread costs.
 *
 * glibc maps each stack, gives its pages back at exit, and unmaps all but the last few. Here an unmapped
 * stack stays warm for the next thread, and pages go back a second or two later if no thread has come. Past a
 * few thousand stacks, guards are marks in the page tables, so that neighbouring stacks share one mapping. */
#pragma once

#include "runtime/base.h"

struct stack;

bool stacks_init(void);
void stacks_release(void);

/* For the monitor. Returns whether there is more to do later. */
bool stacks_tidy(void);

/* The stack that holds this TLS block, if it is known, has a new thread; and that thread has left it. */
struct stack *stack_occupy(uintptr_t tls);
void stack_vacated(struct stack *stack);
