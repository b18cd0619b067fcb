/* Walking a stack in the target's memory, with libunwind. */
#pragma once

#include <libunwind.h>

#include "cli/inspect/target.h"

enum { REGISTER_COUNT = UNW_X86_64_RIP + 1, MOST_FRAMES = 256 };

/* Indexed by libunwind's numbers, which are DWARF's. */
// clang-format off
#define REGISTERS(X) \
    X(RAX, rax) X(RDX, rdx) X(RCX, rcx) X(RBX, rbx) X(RSI, rsi) X(RDI, rdi) X(RBP, rbp) X(RSP, rsp) \
    X(R8, r8) X(R9, r9) X(R10, r10) X(R11, r11) X(R12, r12) X(R13, r13) X(R14, r14) X(R15, r15) X(RIP, rip)
// clang-format on

struct registers {
    uintptr_t values[REGISTER_COUNT];
    bool after_call; /* the instruction of interest is the one before rip */
};

struct unwinder *unwinder_new(const struct target *target);
void unwinder_free(struct unwinder *unwinder);

/* The unwinder keeps the pages that it reads, until told to forget them. */
void unwinder_forget(struct unwinder *unwinder);

/* Reads the innermost part of a stack now, so that its thread can go on while it is walked. */
void unwinder_preload(struct unwinder *unwinder, uintptr_t sp);

/* An address inside the current instruction of each frame, innermost first, as an array of uintptr_t. */
GBytes *unwinder_walk(struct unwinder *unwinder, const struct registers *registers);
