/* `syscall` instructions, and how to divert them.
 *
 * A patch replaces five bytes, at or shortly before the instruction, with a jump to a stub. The stub repeats
 * what lay between that jump and the `syscall`, at the same offsets, and enters the shim. The shim resumes
 * after the `syscall`, in code that no patch touches. */
#pragma once

#include "runtime/base.h"

enum { JUMP_BYTES = 5, MOST_DISPLACED = 27 };

struct site {
    uint8_t *call;
    uint8_t *start;    /* of the displaced instructions; NULL if no jump fits */
    uint8_t fixup_at;  /* offset of a 32-bit field that is relative to its instruction's place, or 0 */
    uint8_t branch_at; /* offset of a short conditional branch's 8-bit field, or 0 */
};

struct stub {
    uint8_t code[48];
    uint8_t *start;
    uint8_t displaced; /* bytes before the `syscall` */
    bool is_trap;      /* there is no jump: the `syscall` is replaced by an instruction that raises SIGILL */
    uint8_t original[JUMP_BYTES];
};

/* The next pair of bytes that could be a `syscall`, or NULL. */
uint8_t *site_next_candidate(uint8_t *from, const uint8_t *end);

/* Decodes a function, and reports each of its sites. It calls Zydis, and so libc. */
void sites_in_function(uint8_t *start, const uint8_t *end, void (*found)(const struct site *, void *),
                       void *context);

/* Finds `mov $number, %eax; syscall` by its bytes alone. Returns whether it did. */
bool site_by_pattern(uint8_t *from, const uint8_t *end, int number, struct site *site);

/* The stub must be where it will run. `entry` is a word within 2 GiB that holds syscall_entry's address. */
void stub_build(struct stub *stub, const struct site *site, const void *entry);

/* These write to the program's text. With `seal`, a `syscall` that the jump leaves whole becomes a trap too.
 */
void stub_install(const struct stub *stub, bool seal);
void stub_remove(const struct stub *stub);

/* The place in the program that a place in the stub stands for. */
uintptr_t stub_origin(const struct stub *stub, uintptr_t pc);
