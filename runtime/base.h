/* Vocabulary shared by all code that runs inside the host process.
 *
 * That code calls no libc function, touches no TLS (so no errno and no stack protector), uses general
 * registers only, and needs little stack. Errors are negative errno values, as the kernel returns them. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define container_of(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* Each argument is evaluated once. */
#define PICK(a, comparison, b, x, y)                                                                         \
    __extension__({                                                                                          \
        typeof((a) + 0) x = (a);                                                                             \
        typeof((b) + 0) y = (b);                                                                             \
        x comparison y ? x : y;                                                                              \
    })
#define PICK_NUMBERED(a, comparison, b, n) PICK(a, comparison, b, first_##n, second_##n)
#define PICK_EXPANDED(a, comparison, b, n) PICK_NUMBERED(a, comparison, b, n)
#define LESSER(a, b) PICK_EXPANDED(a, <, b, __COUNTER__)
#define GREATER(a, b) PICK_EXPANDED(a, >, b, __COUNTER__)
#define ROUND_UP(n, unit) (((n) + (unit)-1) / (unit) * (unit))
#define OWN_LINE __attribute__((aligned(64)))
#define NOINLINE __attribute__((noinline))
/* Inlines all that it calls, down to the functions that are NOINLINE. After a system call the CPU mispredicts
 * every return, so the busiest handlers are one function deep. */
#define FLAT __attribute__((flatten))

#define PAGE_BYTES ((size_t)4096)

#define load_relaxed(p) __atomic_load_n(p, __ATOMIC_RELAXED)
#define load_acquire(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define load_ordered(p) __atomic_load_n(p, __ATOMIC_SEQ_CST)
#define store_relaxed(p, v) __atomic_store_n(p, v, __ATOMIC_RELAXED)
#define store_release(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
#define store_ordered(p, v) __atomic_store_n(p, v, __ATOMIC_SEQ_CST)
/* Every read-modify-write is also a full fence. */
#define exchange(p, v) __atomic_exchange_n(p, v, __ATOMIC_SEQ_CST)
#define fetch_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_SEQ_CST)
#define fetch_sub(p, v) __atomic_fetch_sub(p, v, __ATOMIC_SEQ_CST)
#define fetch_or(p, v) __atomic_fetch_or(p, v, __ATOMIC_SEQ_CST)
#define fetch_and(p, v) __atomic_fetch_and(p, v, __ATOMIC_SEQ_CST)
#define compare_swap(p, seen, v)                                                                             \
    __atomic_compare_exchange_n(p, seen, v, false, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE)
#define full_fence() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#define compiler_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)
