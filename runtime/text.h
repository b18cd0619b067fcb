/* The little text handling that must do without libc. */
#pragma once

#include "runtime/base.h"

/* A string under construction. It always ends in NUL; what does not fit is dropped. */
struct text {
    char *start;
    size_t size, length;
};

#define TEXT_IN(array) text_begin(array, sizeof(array))

struct text text_begin(char *buffer, size_t size);
void text_add_bytes(struct text *text, const char *bytes, size_t count);
void text_add(struct text *text, const char *string);
void text_add_number(struct text *text, uint64_t number, unsigned base);

size_t text_length(const char *string);
bool text_equal(const char *a, const char *b);

/* What follows `prefix` in `string`, or NULL if it does not begin so. */
const char *text_after(const char *string, const char *prefix);

/* Reads decimal digits, saturating, and returns what follows them; NULL if there are none. */
const char *text_parse_number(const char *string, uint64_t *number);

/* Reads the start of a file as a string. Returns its length or an error. */
long text_read_file(const char *path, char *buffer, size_t size);
