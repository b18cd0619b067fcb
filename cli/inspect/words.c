#include "cli/inspect/words.h"

#include <glib.h>
#include <inttypes.h>
#include <seccomp.h>

#define AS_NAME(enumerator, text, ...) [enumerator] = text,
#define NAME_IN(TABLE, number)                                                                               \
    static const char *const names[] = {TABLE(AS_NAME)};                                                     \
    return (number) < G_N_ELEMENTS(names) ? names[number] : "unknown"

const char *task_state_name(unsigned task_state)
{
    NAME_IN(TASK_STATES, task_state);
}

const char *wait_kind_name(unsigned kind)
{
    NAME_IN(WAIT_KINDS, kind);
}

const char *carrier_role_name(unsigned role)
{
    NAME_IN(CARRIER_ROLES, role);
}

const char *bind_reason_name(unsigned reason)
{
    NAME_IN(BIND_REASONS, reason);
}

const char *call_name(unsigned number)
{
    static char *names[CALL_NUMBERS];
    if (number >= CALL_NUMBERS)
        return "unknown";
    if (!names[number])
        names[number] = seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, (int)number)
                            ?: g_strdup_printf("syscall_%u", number);
    return names[number];
}

const char *bound_reason_of(const struct task *task)
{
    return task->home && task->bound_reason ? bind_reason_name(task->bound_reason) : NULL;
}

G_GNUC_PRINTF(1, 2) static struct phrase phrase_of(const char *format, ...)
{
    struct phrase phrase;
    va_list args;
    va_start(args, format);
    g_vsnprintf(phrase.text, sizeof phrase.text, format, args);
    va_end(args);
    return phrase;
}

struct phrase duration_text(uint64_t ns)
{
    uint64_t seconds = ns / SECOND, minutes = seconds / 60, hours = minutes / 60;
    if (ns == NEVER)
        return phrase_of("-");
    if (hours >= 24)
        return phrase_of("%" PRIu64 "d%02" PRIu64 "h", hours / 24, hours % 24);
    if (hours)
        return phrase_of("%" PRIu64 "h%02" PRIu64 "m", hours, minutes % 60);
    if (minutes)
        return phrase_of("%" PRIu64 "m%02" PRIu64 "s", minutes, seconds % 60);
    uint64_t unit = seconds ? SECOND : ns >= MILLISECOND ? MILLISECOND : MICROSECOND;
    const char *name = seconds ? "s" : unit == MILLISECOND ? "ms" : "us";
    return phrase_of("%.*f%s", ns && ns < 10 * unit, (double)ns / (double)unit, name);
}

struct phrase count_text(uint64_t count, const char *noun)
{
    return phrase_of("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

char *tally_text(const unsigned *counts, unsigned size, const char *(*name)(unsigned))
{
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < size; i++)
        if (counts[i])
            g_string_append_printf(text, "%s%u %s", text->len ? ", " : "", counts[i], name(i));
    return g_string_free(text->len ? text : g_string_append(text, "none"), false);
}
