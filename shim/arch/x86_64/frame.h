/* A thread's registers as the shim saves them, and the ways into and out of the shim. */
#pragma once

#define RED_ZONE 128
#define FRAME_BYTES 144
#define THREAD_FRAME_OFFSET 256

#ifndef __ASSEMBLER__
#include "runtime/base.h"

/* In the order of a signal context's. At a call, `rip` is the address after the `syscall` instruction. */
struct frame {
    long r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx;
    uintptr_t rsp, rip, flags;
};

_Static_assert(sizeof(struct frame) == FRAME_BYTES, "entry.S lays this out");

enum { SYSCALL_BYTES = 2 };

static inline long frame_call_number(const struct frame *frame)
{
    return (int)frame->rax;
}

static inline void frame_arguments(const struct frame *frame, long arguments[6])
{
    arguments[0] = frame->rdi;
    arguments[1] = frame->rsi;
    arguments[2] = frame->rdx;
    arguments[3] = frame->r10;
    arguments[4] = frame->r8;
    arguments[5] = frame->r9;
}

static inline void frame_set_result(struct frame *frame, long result)
{
    frame->rax = result;
}

/* Faster than the assignment, which uses `rep`. */
static inline void frame_copy(struct frame *to, const struct frame *from)
{
    for (size_t i = 0; i < sizeof *to / sizeof(long); i++)
        ((long *)to)[i] = ((const long *)from)[i];
}

static inline void frame_for_child(struct frame *frame, uintptr_t sp)
{
    frame->rax = 0;
    frame->rsp = sp;
}

/* The call is made again when the frame resumes. */
static inline void frame_restart(struct frame *frame)
{
    frame->rip -= SYSCALL_BYTES;
}

/* Sets the frame to call function(a, b, c) with this stack pointer. */
static inline void frame_call(struct frame *frame, uintptr_t function, uintptr_t sp, long a, long b, long c)
{
    enum { TRAP_FLAG = 1 << 8, DIRECTION_FLAG = 1 << 10, RESUME_FLAG = 1 << 16 };
    frame->rip = function;
    frame->rsp = sp;
    frame->rdi = a;
    frame->rsi = b;
    frame->rdx = c;
    frame->rax = 0;
    frame->flags &= ~(uintptr_t)(TRAP_FLAG | DIRECTION_FLAG | RESUME_FLAG);
}

/* Where stubs jump to, with the resume address in rcx. */
void syscall_entry(void);

/* For a frame at a `syscall`: has it make that call through the entry. */
static inline void frame_enter_shim(struct frame *frame)
{
    frame->rcx = (long)frame->rip + SYSCALL_BYTES;
    frame->rip = (uintptr_t)syscall_entry;
}

/* Makes a call through the entry, from the shim's wrappers of libc functions. */
long enter_shim(long number, long argument);

/* Returns to the program from a frame that lies just under its red zone. */
_Noreturn void frame_return(struct frame *frame);

/* Loads every register. It looks at no attention bit, and leaves `inside` as it is. */
_Noreturn void frame_resume(const struct frame *frame);

/* Returns to the program from the carrier's `leaving` frame, by way of signal_leave if the task has attention
 * bits. */
_Noreturn void leave_shim(const struct frame *leaving);

_Noreturn void call_on_stack(void (*function)(void), void *stack_top);

/* The real rt_sigreturn, with this stack pointer; and the same as a signal handler's return address. */
_Noreturn void kernel_sigreturn(uintptr_t sp);
void kernel_restorer(void);

/* What the kernel's own handlers return for a call that a signal has cut short. */
enum { RESTART_IF_ASKED = -512, RESTART_ALWAYS = -513 };

/* Makes a call, unless or until *attention is set. Returns RESTART_ALWAYS if it never began, and -EINTR or
 * RESTART_IF_ASKED, by the kernel's own rule for that call, if a kick ended it. */
long interruptible_syscall(long number, const long arguments[6], const uint32_t *attention);

/* Moves a frame that a signal has interrupted out of the assembly's critical stretches. Returns whether it is
 * still in the shim's hands; the shim will then look at the attention bits before it lets go. */
bool frame_settle(struct frame *frame, bool inside);

/* If the frame faulted in one of user.h's functions, makes that fail. */
bool frame_recover(struct frame *frame);

/* If the frame faulted a moment into the entry, puts it back to before the call. */
bool frame_rewind_entry(struct frame *frame);

/* Fills in the registers that the entry does not save, as the `syscall` instruction would leave them. */
static inline void frame_complete(struct frame *frame)
{
    enum { USUAL_FLAGS = 0x202 };
    frame->rcx = (long)frame->rip;
    frame->r11 = USUAL_FLAGS;
    frame->flags = USUAL_FLAGS;
}

/* Makes the 32-bit call that a frame has trapped on. */
void frame_call_legacy(struct frame *frame);

struct clone_plan {
    long number, arguments[6];
    /* A child starts in child(context, its stack pointer), on the stack below `stack`, or below the caller's
     * if that is 0. With no `child`, it returns from the call. */
    void (*child)(void *context, uintptr_t sp);
    void *context;
    uintptr_t stack;
    /* If set, the caller's stack up to `keep_until` is kept here while a vfork child tramples it. */
    void *keep;
    uintptr_t keep_until;
};

long clone_by_plan(const struct clone_plan *plan);
#endif
