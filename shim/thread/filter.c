/* Classic BPF, as seccomp runs it. The kernel has checked every program that is kept. */
#include "shim/thread/filter.h"

#include <linux/audit.h>
#include <linux/seccomp.h>

#define NEEDED(name)                                                                                         \
    {                                                                                                        \
        SYS_##name, false, true                                                                              \
    }
#define OPTIONAL(name)                                                                                       \
    {                                                                                                        \
        SYS_##name, true, true                                                                               \
    }
#define UNTRIED(name)                                                                                        \
    {                                                                                                        \
        SYS_##name, false, false                                                                             \
    }

/* clang-format off */
const struct needed_call needed_calls[] = {
    NEEDED(arch_prctl), NEEDED(clock_gettime), NEEDED(clock_nanosleep), NEEDED(close),
    NEEDED(epoll_create1), NEEDED(epoll_ctl), NEEDED(epoll_wait), NEEDED(eventfd2), NEEDED(fcntl),
    NEEDED(fstat), NEEDED(getpid), NEEDED(getsockopt), NEEDED(gettid), NEEDED(getuid), NEEDED(ioctl),
    NEEDED(madvise), NEEDED(mmap), NEEDED(mprotect), NEEDED(munmap), NEEDED(nanosleep), NEEDED(ppoll),
    NEEDED(prctl), NEEDED(preadv2), NEEDED(prlimit64), NEEDED(pwritev2), NEEDED(read), NEEDED(recvfrom),
    NEEDED(rt_sigaction), NEEDED(rt_sigpending), NEEDED(rt_sigprocmask), NEEDED(rt_sigqueueinfo),
    NEEDED(rt_sigtimedwait), NEEDED(rt_tgsigqueueinfo), NEEDED(sched_getaffinity), NEEDED(sendto),
    NEEDED(set_robust_list), NEEDED(sigaltstack), NEEDED(signalfd4), NEEDED(tgkill), NEEDED(write),
    NEEDED(poll), NEEDED(recvmsg), NEEDED(sendmsg), NEEDED(readv), NEEDED(writev),
    OPTIONAL(sched_yield),
    OPTIONAL(epoll_pwait2), OPTIONAL(faccessat2), OPTIONAL(get_robust_list), OPTIONAL(ioprio_get),
    OPTIONAL(membarrier), OPTIONAL(memfd_create), OPTIONAL(mremap), OPTIONAL(openat), OPTIONAL(rseq),
    OPTIONAL(sched_getattr), OPTIONAL(readlink), OPTIONAL(getpgrp), OPTIONAL(vmsplice), OPTIONAL(fstatfs),
    UNTRIED(clone), UNTRIED(futex), UNTRIED(exit), UNTRIED(rt_sigreturn),
    {-1, false, false},
};
/* clang-format on */

struct machine {
    uint32_t a, x, memory[BPF_MEMWORDS];
};

static uint32_t compute(unsigned operation, uint32_t a, uint32_t b)
{
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return b ? a / b : 0;
    case BPF_AND:
        return a & b;
    case BPF_OR:
        return a | b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << b % 32;
    case BPF_RSH:
        return a >> b % 32;
    default:
        return -a;
    }
}

static bool holds(unsigned comparison, uint32_t a, uint32_t b)
{
    return comparison == BPF_JEQ   ? a == b
           : comparison == BPF_JGT ? a > b
           : comparison == BPF_JGE ? a >= b
                                   : a & b;
}

/* A program that looks past the first `known` bytes of the data is taken to kill. */
static uint32_t run(const struct filter *filter, const struct seccomp_data *data, size_t known)
{
    struct machine m = {0};
    for (const struct sock_filter *at = filter->code; at < filter->code + filter->length; at++) {
        uint32_t operand = BPF_SRC(at->code) == BPF_X ? m.x : at->k, *slot = &m.memory[at->k % BPF_MEMWORDS];
        unsigned mode = BPF_MODE(at->code), class = BPF_CLASS(at->code);
        if (class == BPF_LD || class == BPF_LDX) {
            if (mode == BPF_ABS && at->k > known - sizeof m.a)
                break;
            *(class == BPF_LD ? &m.a : &m.x) = mode == BPF_ABS
                                                   ? *(const uint32_t *)((const char *)data + at->k)
                                               : mode == BPF_MEM ? *slot
                                               : mode == BPF_LEN ? sizeof *data
                                                                 : at->k;
        } else if (class == BPF_ST || class == BPF_STX) {
            *slot = class == BPF_ST ? m.a : m.x;
        } else if (class == BPF_ALU) {
            m.a = compute(BPF_OP(at->code), m.a, operand);
        } else if (class == BPF_JMP) {
            at += BPF_OP(at->code) == BPF_JA              ? at->k
                  : holds(BPF_OP(at->code), m.a, operand) ? at->jt
                                                          : at->jf;
        } else if (class == BPF_RET) {
            return BPF_RVAL(at->code) == BPF_A ? m.a : at->k;
        } else {
            m.a = m.x = BPF_MISCOP(at->code) == BPF_TAX ? m.a : m.x;
        }
    }
    return SECCOMP_RET_KILL_PROCESS;
}

bool filter_allows(const struct filter *newest, long number, const long *arguments, uintptr_t pc)
{
    struct seccomp_data data = {.nr = (int)number, .arch = AUDIT_ARCH_X86_64, .instruction_pointer = pc};
    if (arguments)
        __builtin_memcpy(data.args, arguments, sizeof data.args);
    for (; newest; newest = newest->older) {
        uint32_t action =
            run(newest, &data, arguments ? sizeof data : offsetof(struct seccomp_data, instruction_pointer)) &
            SECCOMP_RET_ACTION_FULL;
        if (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG)
            return false;
    }
    return true;
}

bool filter_allows_runtime(const struct filter *newest)
{
    for (const struct needed_call *call = needed_calls; call->number >= 0; call++)
        if (!filter_allows(newest, call->number, NULL, 0))
            return false;
    return true;
}

bool filter_allows_report(const struct thread *thread)
{
    static const short calls[] = {SYS_getpid, SYS_fstat, SYS_openat, SYS_write, SYS_close};
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (!filter_allows(thread->filter, calls[i], NULL, 0))
            return false;
    return true;
}
