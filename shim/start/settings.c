#include "shim/start/settings.h"

#include "runtime/arch/x86_64/syscall.h"

#define PREFIX "GREENSHIM_"

struct settings settings;

struct span {
    const char *start, *end;
};

struct option {
    const char *name;
    bool (*parse)(const struct option *, struct span value, void *field);
    size_t offset;
    const char *expected;
    uint64_t least, most;
};

static char lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static struct span span_until(const char *start, char delimiter)
{
    const char *end = start;
    while (*end && *end != delimiter)
        end++;
    return (struct span){start, end};
}

static struct span trimmed(struct span span)
{
    while (span.start < span.end && is_space(*span.start))
        span.start++;
    while (span.start < span.end && is_space(span.end[-1]))
        span.end--;
    return span;
}

static bool same_word(struct span a, struct span b)
{
    for (; a.start < a.end && b.start < b.end && lower(*a.start) == lower(*b.start); a.start++)
        b.start++;
    return a.start == a.end && b.start == b.end;
}

static bool parse_number(const struct option *option, struct span value, void *field)
{
    uint64_t number;
    if (text_parse_number(value.start, &number) != value.end || number < option->least ||
        number > option->most)
        return false;
    *(uint64_t *)field = number;
    return true;
}

static bool parse_choice(const struct option *option, struct span value, void *field)
{
    uint64_t index = 0;
    for (struct span choice = span_until(option->expected, '|');;
         choice = span_until(choice.end + 1, '|'), index++) {
        if (same_word(choice, value)) {
            *(uint64_t *)field = index;
            return true;
        }
        if (!*choice.end)
            return false;
    }
}

/* Absolute, because daemons change their folder. */
static bool parse_path(const struct option *option, struct span value, void *field)
{
    (void)option;
    char *path = field;
    size_t size = value.end - value.start;
    bool is_relative = *value.start != '/' && !same_word(value, span_until("-", '\0'));
    long folder = is_relative ? GREATER(sys(getcwd, path, PATH_MAX), 0) : 0;
    if (folder + size >= PATH_MAX) {
        *path = '\0';
        return false;
    }
    if (folder)
        path[folder - 1] = '/';
    __builtin_memcpy(path + folder, value.start, size);
    path[folder + size] = '\0';
    return true;
}

static const struct option options[] = {
#define NUMBER(NAME, flag, least, most, help)                                                                \
    {#NAME, parse_number, offsetof(struct settings, flag), "a number from " #least " to " #most, least, most},
#define CHOICE(NAME, flag, choices, help)                                                                    \
    {#NAME, parse_choice, offsetof(struct settings, flag), choices, 0, 0},
#define PATH(NAME, flag, help) {#NAME, parse_path, offsetof(struct settings, flag), "a shorter path", 0, 0},
#include "shim/options.def"
};

static void add_printable(struct text *text, struct span span)
{
    enum { MOST_SHOWN = 40 };
    for (const char *at = span.start; at < span.end && at < span.start + MOST_SHOWN; at++)
        text_add_bytes(text, *at >= ' ' && *at <= '~' ? at : "?", 1);
}

/* `entry` follows the prefix. An empty value leaves the default. */
static bool read_entry(struct settings *into, const char *entry, struct text *complaint)
{
    struct span name = span_until(entry, '='),
                value = trimmed(span_until(name.end + (*name.end == '='), '\0'));
    const struct option *option = options;
    while (option < options + COUNT_OF(options) && !same_word(name, span_until(option->name, '\0')))
        option++;
    bool is_known = option < options + COUNT_OF(options);
    if (is_known && (value.start == value.end || option->parse(option, value, (char *)into + option->offset)))
        return true;
    if (complaint->length)
        return false;
    text_add(complaint, PREFIX);
    add_printable(complaint, name);
    text_add(complaint, is_known ? " must be " : " is not a setting");
    if (is_known) {
        text_add(complaint, option->expected);
        text_add(complaint, ", not ");
        add_printable(complaint, value);
    }
    return false;
}

bool settings_read(struct settings *into, char *const *environment, struct text *complaint)
{
    bool good = true;
    for (; environment && *environment; environment++) {
        const char *entry = text_after(*environment, PREFIX);
        if (entry)
            good &= read_entry(into, entry, complaint);
    }
    return good;
}
