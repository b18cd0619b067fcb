#include "cli/inspect/backtrace.h"

#include "cli/inspect/halt.h"
#include "cli/inspect/proc.h"

/* From a struct frame or a struct user_regs_struct named `from`. */
#define COPY_REGISTER(NAME, field) [UNW_X86_64_##NAME] = from->field,

struct attempt {
    struct unwinder *unwinder;
    const struct target *target;
    struct task_copy *task;
    struct backtrace *backtrace;
    const struct carrier *carrier; /* the target's, if the task was running */
    bool has_registers;
};

static bool read_saved_registers(const struct attempt *attempt)
{
    struct frame frame;
    const struct frame *from = &frame;
    if (!target_fetch(attempt->target, attempt->task->thread.frame, &frame))
        return false;
    attempt->backtrace->registers = (struct registers){{REGISTERS(COPY_REGISTER)}, .after_call = true};
    return true;
}

/* The carrier stands still, but it may have gone on to another task before it did. */
static void visit_carrier(const struct user_regs_struct *from, void *context)
{
    struct attempt *attempt = context;
    struct carrier carrier;
    if (!target_fetch(attempt->target, attempt->carrier, &carrier) ||
        (uintptr_t)carrier.task != attempt->task->address ||
        !task_copy_refresh(attempt->target, attempt->task))
        return;
    struct registers *registers = &attempt->backtrace->registers;
    if (!flag_is_set(&carrier.inside) || !read_saved_registers(attempt))
        *registers = (struct registers){{REGISTERS(COPY_REGISTER)}, .after_call = false};
    unwinder_preload(attempt->unwinder, registers->values[UNW_X86_64_RSP]);
    attempt->has_registers = true;
}

static int stop_carrier(struct attempt *attempt, const struct carrier_copy *carrier)
{
    const struct core *core = attempt->target->core;
    struct user_regs_struct registers;
    if (!core && proc_status_number(carrier->outer_tid, "Tgid") != attempt->target->pid)
        return ESRCH; /* a corrupt tid must not make us stop a stranger */
    if (!core)
        return halt_and_visit(carrier->outer_tid, visit_carrier, attempt);
    if (!core_registers(core, carrier->outer_tid, &registers))
        return ESRCH;
    visit_carrier(&registers, attempt);
    return 0;
}

static void walk(const struct attempt *attempt)
{
    g_bytes_unref(attempt->backtrace->addresses);
    attempt->backtrace->addresses = unwinder_walk(attempt->unwinder, &attempt->backtrace->registers);
}

/* These two set the caveat, and return whether another attempt might do better. */

static bool try_running(struct attempt *attempt, const struct snapshot *snapshot)
{
    attempt->carrier = attempt->task->thread.task.carrier;
    const struct carrier_copy *carrier = snapshot_carrier(snapshot, attempt->carrier);
    int error = carrier ? stop_carrier(attempt, carrier) : ESRCH;
    if (attempt->has_registers)
        walk(attempt);
    attempt->backtrace->caveat = attempt->has_registers ? NULL
                                 : error == EPERM       ? "its kernel thread has another tracer, such as gdb"
                                 : error == ETIMEDOUT   ? "its kernel thread is held up in the kernel"
                                                        : "it kept moving between kernel threads";
    return !attempt->has_registers && error != ETIMEDOUT;
}

static bool try_suspended(struct attempt *attempt)
{
    bool has_registers = read_saved_registers(attempt);
    if (has_registers)
        walk(attempt);
    bool is_current = task_copy_is_current(attempt->target, attempt->task);
    attempt->backtrace->caveat = !has_registers ? "its saved registers cannot be read"
                                 : !is_current  ? "it ran while its stack was read, so this may be wrong"
                                                : NULL;
    return attempt->backtrace->caveat;
}

bool backtrace_take(struct unwinder *unwinder, const struct snapshot *snapshot, struct task_copy *task,
                    struct backtrace *backtrace)
{
    enum { ATTEMPTS = 16 };
    *backtrace = (struct backtrace){.addresses = g_bytes_new(NULL, 0)};
    bool again = true;
    for (int i = 0; again && i < ATTEMPTS; i++) {
        if (!task_copy_refresh(snapshot->target, task)) {
            g_clear_pointer(&backtrace->addresses, g_bytes_unref);
            return false;
        }
        unwinder_forget(unwinder);
        struct attempt attempt = {unwinder, snapshot->target, task, backtrace, NULL, false};
        again = task_state(task) == TASK_RUNNING ? try_running(&attempt, snapshot) : try_suspended(&attempt);
    }
    return true;
}
