#include "runtime/text.h"

#include "runtime/arch/x86_64/syscall.h"

#include <fcntl.h>

struct text text_begin(char *buffer, size_t size)
{
    buffer[0] = '\0';
    return (struct text){buffer, size, 0};
}

void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count && text->length + 1 < text->size; i++)
        text->start[text->length++] = bytes[i];
    text->start[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, text_length(string));
}

void text_add_number(struct text *text, uint64_t number, unsigned base)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = "0123456789abcdef"[number % base];
        number /= base;
    } while (number);
    text_add_bytes(text, digits + first, sizeof digits - first);
}

size_t text_length(const char *string)
{
    size_t length = 0;
    while (string[length])
        length++;
    return length;
}

const char *text_after(const char *string, const char *prefix)
{
    for (; *prefix; prefix++, string++)
        if (*string != *prefix)
            return NULL;
    return string;
}

bool text_equal(const char *a, const char *b)
{
    const char *rest = text_after(a, b);
    return rest && !*rest;
}

const char *text_parse_number(const char *string, uint64_t *number)
{
    const char *digit = string;
    for (*number = 0; *digit >= '0' && *digit <= '9'; digit++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *digit - '0', number))
            *number = UINT64_MAX;
    return digit == string ? NULL : digit;
}

long text_read_file(const char *path, char *buffer, size_t size)
{
    buffer[0] = '\0';
    long fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fd;
    long length = sys(read, fd, buffer, size - 1);
    sys(close, fd);
    buffer[GREATER(length, 0)] = '\0';
    return length;
}
