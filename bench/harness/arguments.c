/* Command lines, and how a program gives up. */
#include "harness.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COUNT = 100000000, MOST_SECONDS = 600 };

int thread_count;
long duration_ns = NS_PER_SECOND / 2;

void check_failed(const char *condition, const char *file, int line)
{
    errx(1, "%s:%d: expected %s (errno: %s)", file, line, condition, strerror(errno));
}

void usage(const char *arguments)
{
    errx(2, "arguments: %s", arguments);
}

long parse_count(const char *text)
{
    char *end;
    long count = strtol(text, &end, 10);
    if (*end || count < 1 || count > MOST_COUNT)
        errx(2, "'%s' is not a count from 1 to %d", text, MOST_COUNT);
    return count;
}

long parse_duration(const char *seconds)
{
    char *end;
    double value = strtod(seconds, &end);
    if (*end || !(value > 0 && value <= MOST_SECONDS))
        errx(2, "'%s' is not a time of up to %d seconds", seconds, MOST_SECONDS);
    return (long)(value * NS_PER_SECOND);
}

void parse_arguments(int argc, char **argv)
{
    if (argc < 2 || argc > 3)
        usage("THREADS [SECONDS]");
    thread_count = parse_count(argv[1]);
    if (argc == 3)
        duration_ns = parse_duration(argv[2]);
}

const void *parse_kind(int argc, char **argv, const void *table, size_t entries, size_t entry_size)
{
    char synopsis[512] = "KIND THREADS [SECONDS], where KIND is one of:";
    for (size_t i = 0; i < entries; i++) {
        const char *const *name = (const void *)((const char *)table + i * entry_size);
        if ((argc == 3 || argc == 4) && strcmp(argv[1], *name) == 0) {
            parse_arguments(argc - 1, argv + 1);
            return name;
        }
        size_t used = strlen(synopsis);
        snprintf(synopsis + used, sizeof synopsis - used, " %s", *name);
    }
    usage(synopsis);
}
