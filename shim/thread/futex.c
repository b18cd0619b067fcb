/* Futexes. Private ones are the runtime's, and so is the word that pthread_join waits on. The rest are the
 * kernel's, since another process may share them. */
#include "runtime/futex.h"

#include "shim/deadline.h"
#include "shim/libc.h"
#include "shim/seed.h"
#include "shim/signal/signal.h"
#include "shim/thread/pi.h"
#include "shim/user.h"

#include <limits.h>
#include <linux/futex.h>

enum { SIZE_32 = 2, PRIVATE_32 = SIZE_32 | FUTEX_PRIVATE_FLAG, MOST_WAITED = 128 };

/* A struct futex_waitv. */
struct wanted {
    uint64_t value, address;
    uint32_t flags, reserved;
};

static bool is_join_word(const uint32_t *word)
{
    uintptr_t descriptor = (uintptr_t)word - libc.join_word_offset, self_pointer;
    return descriptor % 64 == 0 && user_read(&self_pointer, descriptor) && self_pointer == descriptor;
}

static inline long check_word(const uint32_t *word)
{
    uint32_t value;
    return (uintptr_t)word % sizeof *word ? -EINVAL : user_load32(&value, word) ? 0 : -EFAULT;
}

static inline long wait(struct call *call, uint32_t *word, uint32_t value, uint32_t bits,
                        struct deadline *deadline)
{
    long result = bits ? check_word(word) : -EINVAL;
    if (result)
        return result;
    if (unlikely(runtime.seeded) && seed_wakes_spuriously(call, deadline))
        return 0;
    do
        result = futex_wait(word, value, bits, deadline->monotonic);
    while (result == -ETIMEDOUT && !deadline_has_passed(deadline));
    return result == -EINTR && deadline->monotonic == NEVER ? RESTART_IF_ASKED : result;
}

static inline long wake(uint32_t *word, int most, uint32_t bits)
{
    return !bits || (uintptr_t)word % sizeof *word ? -EINVAL : futex_wake(word, most, bits);
}

static long requeue(uint32_t *word, const uint32_t *expected, int most_woken, uint32_t *target,
                    int most_moved)
{
    if (most_woken < 0 || most_moved < 0 || ((uintptr_t)word | (uintptr_t)target) % sizeof *word)
        return -EINVAL;
    return expected && check_word(word) ? -EFAULT
                                        : futex_requeue(word, expected, most_woken, target, most_moved);
}

static long wake_after_operation(uint32_t *word, int most, uint32_t *second, int most_second, uint32_t code)
{
    unsigned operation = code >> 28 & 7, comparison = code >> 24 & 15;
    int operand = (int)(code << 8) >> 20, limit = (int)(code << 20) >> 20;
    uint32_t seen = 0, before,
             bits = code >> 28 & FUTEX_OP_OPARG_SHIFT ? 1U << (operand & 31) : (uint32_t)operand;
    if (((uintptr_t)word | (uintptr_t)second) % sizeof *word)
        return -EINVAL;
    if (operation > FUTEX_OP_XOR)
        return -ENOSYS;
    do {
        before = seen;
        const uint32_t results[] = {bits, before + bits, before | bits, before & ~bits, before ^ bits};
        if (!user_compare_swap32(second, &seen, results[operation]))
            return -EFAULT;
    } while (seen != before);
    int old = (int)before;
    const bool holds[] = {old == limit, old != limit,  (old < limit),
                          old <= limit, (old > limit), old >= limit};
    if (comparison >= COUNT_OF(holds))
        return -ENOSYS;
    return futex_wake(word, most, FUTEX_ANY_BITS) +
           (holds[comparison] ? futex_wake(second, most_second, FUTEX_ANY_BITS) : 0);
}

/* Natively, a signal that another process sent before it touched the word has been handled by the return. */
static NOINLINE long in_kernel(struct call *call, int command)
{
    bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
    uint32_t value;
    bool will_block = waits && user_load32(&value, (void *)call->arg[0]) && value == (uint32_t)call->arg[2];
    long result = will_block ? call_slow(call) : call_kernel(call);
    router_catch_up();
    return result;
}

static NOINLINE long rare_operation(struct call *call, int command)
{
    uint32_t *word = (uint32_t *)call->arg[0], *second = (uint32_t *)call->arg[4], third = call->arg[5];
    int count = (int)call->arg[2], second_count = (int)call->arg[3];
    if (pi_is_command(command))
        return pi_operation(call, command);
    if (!(call->arg[1] & FUTEX_PRIVATE_FLAG) || call->arg[1] & FUTEX_CLOCK_REALTIME)
        return in_kernel(call, command);
    switch (command) {
    case FUTEX_REQUEUE:
        return requeue(word, NULL, count, second, second_count);
    case FUTEX_CMP_REQUEUE:
        return requeue(word, &third, count, second, second_count);
    case FUTEX_WAKE_OP:
        return wake_after_operation(word, count, second, second_count, third);
    default:
        return in_kernel(call, command);
    }
}

FLAT long on_futex(struct call *call)
{
    uint32_t *word = (uint32_t *)call->arg[0];
    int operation = (int)call->arg[1], command = operation & FUTEX_CMD_MASK;
    if (operation == FUTEX_WAKE_PRIVATE)
        return wake(word, (int)call->arg[2], FUTEX_ANY_BITS);
    if (operation == FUTEX_WAKE_BITSET_PRIVATE)
        return wake(word, (int)call->arg[2], call->arg[5]);
    bool is_relative = (operation & ~FUTEX_PRIVATE_FLAG) == FUTEX_WAIT;
    if (!(operation & FUTEX_PRIVATE_FLAG) && is_join_word(word)) {
        if (command == FUTEX_WAKE)
            return wake(word, (int)call->arg[2], FUTEX_ANY_BITS);
        operation |= FUTEX_PRIVATE_FLAG;
    }
    if (!(operation & FUTEX_PRIVATE_FLAG) || (!is_relative && command != FUTEX_WAIT_BITSET))
        return rare_operation(call, command);
    struct deadline deadline;
    long error =
        deadline_read(&deadline, call->arg[3],
                      operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, is_relative);
    return error ? error
                 : wait(call, word, call->arg[2], is_relative ? FUTEX_ANY_BITS : call->arg[5], &deadline);
}

/* A request with no size fails at once, in one way if the kernel has the call and in another if not. */
static bool is_missing(const struct call *call)
{
    return !carrier_self()->restricted && raw_syscall(call->nr, 0, 0, 0, -1, 0, 0) == -ENOSYS;
}

static long read_absolute(struct deadline *deadline, long address, long clock)
{
    if (address && (clockid_t)clock != CLOCK_REALTIME && (clockid_t)clock != CLOCK_MONOTONIC)
        return -EINVAL;
    return deadline_read(deadline, address, (clockid_t)clock, false);
}

long on_futex2(struct call *call)
{
    uint32_t *word = (uint32_t *)call->arg[0];
    struct deadline deadline;
    if ((unsigned)call->arg[3] != PRIVATE_32 || is_missing(call))
        return call->nr == SYS_futex_wait ? call_slow(call) : call_quick(call);
    if (call->nr == SYS_futex_wake)
        return call->arg[1] >> 32  ? -EINVAL
               : (int)call->arg[2] ? wake(word, (int)call->arg[2], call->arg[1])
                                   : 0;
    long result =
        (call->arg[1] | call->arg[2]) >> 32 ? -EINVAL : read_absolute(&deadline, call->arg[4], call->arg[5]);
    result = result ? result : wait(call, word, call->arg[1], call->arg[2], &deadline);
    return result == -EINTR ? RESTART_IF_ASKED : result;
}

static bool is_private(const struct wanted *wanted)
{
    return wanted->flags == PRIVATE_32 && !wanted->reserved && !(wanted->value >> 32);
}

long on_futex_requeue(struct call *call)
{
    struct wanted pair[2];
    if ((unsigned)call->arg[1] || !user_read(&pair, call->arg[0]) || !is_private(&pair[0]) ||
        !is_private(&pair[1]) || is_missing(call))
        return call_quick(call);
    return requeue((uint32_t *)pair[0].address, &(uint32_t){pair[0].value}, (int)call->arg[2],
                   (uint32_t *)pair[1].address, (int)call->arg[3]);
}

static long wait_for_any(const struct wanted *wanted, struct futex_waiter *waiters, long count,
                         uint64_t deadline)
{
    bool done = false;
    long queued = 0, result = -EAGAIN;
    while (queued < count && futex_enqueue(&waiters[queued], (uint32_t *)wanted[queued].address,
                                           wanted[queued].value, FUTEX_ANY_BITS, &done))
        queued++;
    if (queued == count)
        result = task_wait(&done, deadline, WAIT_FUTEX, wanted->address) == WAIT_TIMED_OUT ? -ETIMEDOUT
                                                                                           : RESTART_IF_ASKED;
    while (queued-- > 0)
        if (futex_dequeue(&waiters[queued]) && result < 0)
            result = queued;
    return result;
}

/* With words of both kinds, the kernel's are looked at every so often. A waiter must expect to wake early,
 * and finds a changed word as if it had changed before the call. */
static long wait_for_mixed(const struct wanted *wanted, struct futex_waiter *waiters, long count,
                           struct deadline *deadline, bool is_mixed)
{
    for (bool is_first = true;; is_first = false) {
        uint64_t until =
            is_mixed ? LESSER(deadline->monotonic, clock_now() + MILLISECOND) : deadline->monotonic;
        long result = wait_for_any(wanted, waiters, count, until);
        for (long i = 0; result == -EAGAIN && !is_first && i < count; i++)
            if (load_relaxed((uint32_t *)wanted[i].address) != wanted[i].value)
                return i;
        if (result != -ETIMEDOUT || (until == deadline->monotonic && deadline_has_passed(deadline)))
            return result;
    }
}

long on_futex_waitv(struct call *call)
{
    unsigned count = call->arg[1], private_count = 0;
    if (!count || count > MOST_WAITED || (unsigned)call->arg[2] || !call->arg[0] || is_missing(call))
        return call_quick(call);
    struct deadline deadline;
    long error = read_absolute(&deadline, call->arg[3], call->arg[4]);
    struct wanted *wanted =
        thread_scratch(call->self, count * (sizeof *wanted + sizeof(struct futex_waiter)));
    if (error || !wanted || !user_copy(wanted, (void *)call->arg[0], count * sizeof *wanted))
        return error ? error : wanted ? -EFAULT : -ENOMEM;
    for (unsigned i = 0; i < count && !error; i++) {
        private_count += is_private(&wanted[i]);
        wanted[i].flags |= FUTEX_PRIVATE_FLAG;
        error = is_private(&wanted[i]) ? check_word((uint32_t *)wanted[i].address) : -EINVAL;
    }
    if (error || !private_count)
        return call_slow(call);
    return wait_for_mixed(wanted, (struct futex_waiter *)(wanted + count), count, &deadline,
                          private_count < count);
}
