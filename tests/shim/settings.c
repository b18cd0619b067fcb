/* Fuzzes the settings parser under ASan and UBSan, against a second reading that uses libc. */
#include "shim/start/settings.h"
#include "tests/shim/fuzz.h"

#include <ctype.h>

enum { ROUNDS = 20000, MOST_ENTRIES = 4, MOST_BYTES = 2 * PATH_MAX };
#define PREFIX "GREENSHIM_"

static const char *const names[] = {
#define NUMBER(NAME, ...) PREFIX #NAME,
#define CHOICE NUMBER
#define PATH NUMBER
#include "shim/options.def"
#undef NUMBER
#undef CHOICE
#undef PATH
};

static const char *const values[] = {
    "",     "0",     "1",      "007",  "1024",  "1025", "4294967295",  "4294967296", "18446744073709551617",
    "-1",   "-",     "thread", "LoAd", "never", "/",    "thread|load", "/a/b",       "a b",
    " 2\t", " load", "\n",     "\xff="};

static void mutate(char *entry)
{
    size_t length = strlen(entry), at = below(length + 1);
    switch (below(3)) {
    case 0:
        entry[at] = '\0';
        break;
    case 1:
        memmove(entry + at + 1, entry + at, length - at + 1);
        /* fall through */
    default:
        if (at < strlen(entry))
            entry[at] = (char)(1 + below(255));
    }
}

/* On the heap and no longer than it must be, so that ASan sees a read past its end. */
static char *any_entry(void)
{
    char entry[MOST_BYTES] = "";
    size_t length = sprintf(entry, "%s=%s", ANY_OF(names), ANY_OF(values));
    if (!below(8))
        memset(entry + length, "9x/"[below(3)], PATH_MAX - 8 + below(12));
    while (!below(3))
        mutate(entry);
    return strdup(entry);
}

static bool model_number(const char *value, uint64_t least, uint64_t most, uint64_t *field)
{
    uint64_t number = strtoull(value, NULL, 10);
    if (value[strspn(value, "0123456789")] || number < least || number > most)
        return false;
    *field = number;
    return true;
}

static bool model_choice(const char *value, const char *choices, uint64_t *field)
{
    char *rest = strdupa(choices);
    for (uint64_t index = 0; rest; index++) {
        if (strcasecmp(strsep(&rest, "|"), value) == 0) {
            *field = index;
            return true;
        }
    }
    return false;
}

static bool model_path(const char *value, char *field)
{
    bool is_relative = *value != '/' && strcmp(value, "-") != 0;
    if (snprintf(field, PATH_MAX, "%s%s", is_relative ? "/dev/" : "", value) < PATH_MAX)
        return true;
    *field = '\0';
    return false;
}

static char *trim(char *text)
{
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = '\0';
    return text + strspn(text, " \t\n\v\f\r");
}

static bool model_entry(struct settings *into, const char *entry)
{
    if (strncmp(entry, PREFIX, strlen(PREFIX)) != 0)
        return true;
    char *rest = strdupa(entry);
    const char *name = strsep(&rest, "="), *value = rest ? trim(rest) : "";
#define OPTION(NAME, is_good)                                                                                \
    if (strcasecmp(name, PREFIX NAME) == 0)                                                                  \
        return !*value || is_good;
#define NUMBER(NAME, flag, least, most, help) OPTION(#NAME, model_number(value, least, most, &into->flag))
#define CHOICE(NAME, flag, choices, help) OPTION(#NAME, model_choice(value, choices, &into->flag))
#define PATH(NAME, flag, help) OPTION(#NAME, model_path(value, into->flag))
#include "shim/options.def"
#undef NUMBER
#undef CHOICE
#undef PATH
    return false;
}

static void expect_same(const struct settings *got, const struct settings *expected)
{
#define NUMBER(NAME, flag, ...) CHECK_EQ(got->flag, expected->flag);
#define CHOICE NUMBER
#define PATH(NAME, flag, ...) CHECK_ZERO(strcmp(got->flag, expected->flag));
#include "shim/options.def"
}

/* Returns whether all the settings were good. */
static bool try_environment(char **environment)
{
    struct settings got = {0}, expected = {0};
    bool is_good = true;
    for (char **entry = environment; *entry; entry++)
        is_good &= model_entry(&expected, *entry);

    size_t size = 2 + below(200);
    struct text complaint = text_begin(malloc(size), size);
    CHECK_EQ(settings_read(&got, environment, &complaint), is_good);
    expect_same(&got, &expected);
    CHECK_EQ(complaint.length == 0, is_good);
    for (const char *at = complaint.start; *at; at++)
        CHECK(isprint((unsigned char)*at));
    free(complaint.start);
    return is_good;
}

MAIN_CASE(any_environment)
{
    int good = 0;
    OK(chdir("/dev"));
    for (int round = 0; round < ROUNDS; round++) {
        char *environment[MOST_ENTRIES + 1] = {0};
        size_t count = 1 + below(MOST_ENTRIES);
        for (size_t i = 0; i < count; i++)
            environment[i] = any_entry();
        good += try_environment(environment);
        for (size_t i = 0; i < count; i++)
            free(environment[i]);
    }
    CHECK(good > ROUNDS / 20 && good < ROUNDS - ROUNDS / 20);
}
