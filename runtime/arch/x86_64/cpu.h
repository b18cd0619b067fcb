/* What the scheduler needs from the CPU. FS is the task's TLS block; GS is the carrier. */
#pragma once

#define CARRIER_TASK_OFFSET 8
#define CARRIER_INSIDE_OFFSET 16
#define TASK_ATTENTION_OFFSET 12

#ifndef __ASSEMBLER__
#include "runtime/arch/x86_64/syscall.h"
#include "runtime/base.h"

#include <asm/prctl.h>
#include <cpuid.h>

struct carrier;
struct task;

/* Volatile, because the answer changes across a switch. */
static inline struct carrier *carrier_self(void)
{
    struct carrier *carrier;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(carrier)::"memory");
    return carrier;
}

static inline struct task *task_self(void)
{
    struct task *task;
    __asm__ volatile("mov %%gs:%c1, %0" : "=r"(task) : "i"(CARRIER_TASK_OFFSET));
    return task;
}

/* gVisor lacks the calls for GS, and allows the instructions without saying so. */
static inline void cpu_set_carrier(struct carrier *carrier, bool has_instruction)
{
    if (has_instruction || sys(arch_prctl, ARCH_SET_GS, carrier) == -EINVAL)
        __asm__ volatile("wrgsbase %0" ::"r"(carrier) : "memory");
}

/* Whether the register that leads to the carrier can be set, and is not in use. */
static inline bool cpu_carrier_is_free(void)
{
    uintptr_t base = 1;
    unsigned features = 0, unused;
    if (sys(arch_prctl, ARCH_GET_GS, &base) == -EINVAL &&
        __get_cpuid_count(7, 0, &unused, &features, &unused, &unused) && features & bit_FSGSBASE)
        __asm__ volatile("rdgsbase %0" : "=r"(base));
    return !base;
}

static inline uintptr_t cpu_tls(void)
{
    uintptr_t tls = 0;
    sys(arch_prctl, ARCH_GET_FS, &tls);
    return tls;
}

static inline int cpu_tls_int(uintptr_t offset)
{
    int value;
    __asm__ volatile("movl %%fs:(%1), %0" : "=r"(value) : "r"(offset));
    return value;
}

static inline void cpu_set_tls(uintptr_t tls, bool has_instruction)
{
    if (likely(has_instruction))
        __asm__ volatile("wrfsbase %0" ::"r"(tls) : "memory");
    else
        sys(arch_prctl, ARCH_SET_FS, tls);
}

/* A few to the nanosecond. */
static inline uint64_t cpu_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

static inline void cpu_relax(void)
{
    __asm__ volatile("pause" ::: "memory");
}

/* Rounding modes, exception masks and sticky exception flags. */
struct float_mode {
    uint32_t mxcsr;
    uint16_t x87_control, x87_status;
};

/* The floating-point state that can be live at a system call in code built for the baseline CPU. */
struct float_state {
    _Alignas(16) uint64_t xmm[16][2];
    struct float_mode mode;
};

static inline void float_mode_save(struct float_mode *mode)
{
    __asm__ volatile("stmxcsr %0; fnstcw %1; fnstsw %2"
                     : "=m"(mode->mxcsr), "=m"(mode->x87_control), "=m"(mode->x87_status));
}

/* Field by field, since one wide load of three fresh stores would stall. */
static inline void float_mode_copy(struct float_mode *to, const volatile struct float_mode *from)
{
    to->mxcsr = from->mxcsr;
    to->x87_control = from->x87_control;
    to->x87_status = from->x87_status;
}

void float_mode_load(const struct float_mode *mode);

#define EACH_XMM ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"

static inline void float_save(struct float_state *state)
{
    __asm__ volatile(EACH_XMM "movups %%xmm\\n, 16*\\n(%1)\n.endr" : "=m"(state->xmm) : "r"(state->xmm));
    float_mode_save(&state->mode);
}

/* `loaded` is the mode that the CPU has now. */
static inline void float_restore(const struct float_state *state, const struct float_mode *loaded)
{
    __asm__ volatile(EACH_XMM "movups 16*\\n(%1), %%xmm\\n\n.endr" ::"m"(state->xmm), "r"(state->xmm));
    if (state->mode.mxcsr != loaded->mxcsr)
        __asm__ volatile("ldmxcsr %0" ::"m"(state->mode.mxcsr));
    if (unlikely(state->mode.x87_control != loaded->x87_control ||
                 (uint8_t)state->mode.x87_status != (uint8_t)loaded->x87_status))
        float_mode_load(&state->mode);
}

/* A suspended context, as its saved stack pointer finds it. */
struct context {
    uintptr_t r15, r14, r13, r12, rbx, rbp, rip;
};

void context_switch(struct context **save, struct context *resume);
void context_begin(void);

/* A context that will run entry(argument), which must not return. */
static inline struct context *context_make(void *stack_top, void (*entry)(void *), void *argument)
{
    struct context *context = (struct context *)((uintptr_t)stack_top & -16UL) - 1;
    context->rbx = (uintptr_t)entry;
    context->r12 = (uintptr_t)argument;
    context->rbp = 0;
    context->rip = (uintptr_t)context_begin;
    return context;
}

/* Starts a kernel thread in `context`. The kernel sets *tid, and clears it when the thread has gone. */
long kernel_thread_start(unsigned long flags, struct context *context, int *tid);
#endif
