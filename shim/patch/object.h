/* The loaded objects, as their program headers describe them. */
#pragma once

#include "runtime/base.h"

#include <link.h>

/* The bounds of the shim's own code. NOLINTNEXTLINE: the linker's names */
extern const char __ehdr_start[] __attribute__((visibility("hidden"))),
    _etext[] __attribute__((visibility("hidden")));

struct object {
    const char *path;
    uintptr_t base;
    const ElfW(Phdr) * headers;
    size_t header_count;
    uint8_t *text, *text_end;
};

/* These two take the loader's lock, so they are for when the process has one thread. The first stops when
 * `visit` returns true, and returns whether it did. */
bool objects_visit(bool (*visit)(const struct object *, void *), void *context);
bool object_containing(const void *address, struct object *object);

/* These take no lock, so an object that is being unloaded must not matter. They pass over a library whose
 * first address is not 0. */
bool objects_visit_unlocked(bool (*visit)(const struct object *, void *), void *context);
bool object_of_address(uintptr_t address, struct object *object);

/* From an ELF header that is mapped where its first segment belongs. */
void object_at(const void *header, struct object *object);

bool object_is_go(const struct object *object);

/* A function of the vDSO, or NULL. */
void *vdso_function(const char *name);

/* The functions that have unwind rules, in address order. */
struct functions {
    const uint8_t *base;
    const struct function_entry {
        int32_t start, rules;
    } * entries;
    size_t count;
    const uint8_t *segment, *segment_end; /* where the rules may lie */
};

/* Reads .eh_frame_hdr. False unless it has the form that linkers give it. */
bool object_functions(const struct object *object, struct functions *functions);

/* The bounds of the function around `address`. */
bool functions_find(const struct functions *functions, const uint8_t *address, uint8_t **start,
                    uint8_t **end);
