#include "shim/host.h"

#include "runtime/text.h"

static uint64_t parse(const char *at, unsigned base)
{
    uint64_t number = 0;
    for (; *at && *at != '\n'; at++)
        if (*at >= '0' && *at != ':')
            number = number * base + (*at >= 'a' ? *at - 'a' + 10 : *at - '0');
    return number;
}

uint64_t host_status_field(const char *name, unsigned base, uint64_t otherwise)
{
    static char status[2 * PAGE_BYTES];
    if (text_read_file("/proc/thread-self/status", status, sizeof status) <= 0 &&
        text_read_file("/proc/self/status", status, sizeof status) <= 0)
        return otherwise;
    for (const char *at = status; *at; at++) {
        const char *value = *at == '\n' ? text_after(at + 1, name) : NULL;
        if (value && *value == ':')
            return parse(value, base);
    }
    return otherwise;
}
