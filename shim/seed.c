#include "shim/seed.h"

#include "shim/libc.h"
#include "shim/patch/patch.h"
#include "shim/start/report.h"

#include <link.h>

enum {
    SHORT_READ_ODDS = 3,
    SPURIOUS_WAKE_ODDS = 4,
    LATE_TIMER_ODDS = 4,
    MOST_REPORTED = 1000,
    TINY_READ = 4
};
#define LONGEST_DELAY (2 * MILLISECOND)

static bool one_in(uint32_t odds)
{
    return runtime_random() % odds == 0;
}

struct caller {
    uintptr_t address, base;
    const char *path;
};

static bool is_after_a_call(uintptr_t address)
{
    enum { CALL_RELATIVE = 0xe8, CALL_INDIRECT = 0xff };
    uint8_t before[6];
    return user_read(&before, address - sizeof before) &&
           (before[1] == CALL_RELATIVE || before[0] == CALL_INDIRECT || before[4] == CALL_INDIRECT);
}

/* The nearest word on the stack that looks like a return address outside libc and the shim. */
static struct caller find_caller(const struct frame *frame)
{
    enum { MOST_WORDS = 256 };
    uintptr_t address;
    struct object object;
    for (int i = 0; i < MOST_WORDS && user_read(&address, frame->rsp + i * sizeof address); i++)
        if (!patch_is_libc_or_shim(address) && object_of_address(address, &object) &&
            is_after_a_call(address))
            return (struct caller){address, object.base, object.path};
    return (struct caller){frame->rip, 0, NULL};
}

static void add_hexadecimal(struct text *line, const char *name, uintptr_t value)
{
    char digits[24];
    struct text text = TEXT_IN(digits);
    text_add(&text, "0x");
    text_add_number(&text, value, 16);
    report_add_text(line, name, digits);
}

static void report_injection(const struct call *call, const char *kind, const char *call_name)
{
    static uint32_t reported;
    static struct lock lock;
    static char buffer[REPORT_LINE_BYTES], program[160];
    if (fetch_add(&reported, 1) >= MOST_REPORTED)
        return;
    struct caller caller = find_caller(call->frame);
    lock_acquire(&lock);
    if (!*program)
        sys(readlink, "/proc/self/exe", program, sizeof program - 1);
    struct text line = TEXT_IN(buffer);
    report_begin(&line, "inject");
    report_add_text(&line, "kind", kind);
    report_add_number(&line, "tid", call->self->task.tid);
    report_add_text(&line, "call", call_name);
    add_hexadecimal(&line, "pc", caller.address);
    report_add_text(&line, "object", !caller.path ? "" : *caller.path ? caller.path : program);
    add_hexadecimal(&line, "offset", caller.address - caller.base);
    report_end(&line);
    lock_release(&lock);
}

void seed_before_call(struct call *call)
{
    if (call->nr != SYS_exit_group && one_in(2))
        task_yield();
}

long on_shim_switch(struct call *call)
{
    if (call->arg[0] != SEED_MAY_WAKE || !one_in(SPURIOUS_WAKE_ODDS))
        return false;
    report_injection(call, "spurious wake-up", "pthread_cond_wait");
    return true;
}

NOINLINE size_t seed_read_size(struct call *call, size_t size)
{
    if (size < 2 || !one_in(SHORT_READ_ODDS))
        return size;
    long asked = frame_call_number(call->frame); /* call->nr has been rewritten */
    report_injection(call, "short read",
                     asked == SYS_recvfrom ? "recv"
                     : asked == SYS_read   ? "read"
                                           : "readv");
    size_t most = one_in(2) ? TINY_READ : size;
    return 1 + runtime_random() % LESSER(size - 1, most);
}

NOINLINE bool seed_wakes_spuriously(struct call *call, struct deadline *deadline)
{
    if (one_in(SPURIOUS_WAKE_ODDS)) {
        report_injection(call, "spurious wake-up", "futex");
        return true;
    }
    if (deadline->monotonic != NEVER)
        seed_delay(call, deadline);
    return false;
}

void seed_delay(struct call *call, struct deadline *deadline)
{
    if (!one_in(LATE_TIMER_ODDS))
        return;
    report_injection(call, "late timer", call->nr == SYS_futex ? "futex" : "nanosleep");
    uint64_t later = time_add(deadline->monotonic, runtime_random() % LONGEST_DELAY);
    deadline->monotonic = LESSER(later, NEVER - 1);
}

void seed_note_retake(void)
{
    static bool has_noted;
    if (exchange(&has_noted, true))
        return;
    char buffer[REPORT_LINE_BYTES];
    struct text line = TEXT_IN(buffer);
    report_begin(&line, "retake");
    report_end(&line);
}
