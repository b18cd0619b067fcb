/* Signals in the kernel's own forms. */
#pragma once

#include "runtime/base.h"

#include <signal.h>

typedef uint64_t sigmask;

enum { LAST_SIGNAL = 64, FIRST_REALTIME_SIGNAL = 32 };

/* glibc keeps these two for itself, and sends the second only with tgkill, which never reaches the kernel
 * here. So the kernel's signal of that number is free for kicking carriers. */
enum { SIGCANCEL = 32, SIGSETXID = 33, SIGKICK = SIGSETXID };

#define SIGNAL_BIT(number) ((sigmask)1 << ((number)-1))
#define ALL_SIGNALS (~(sigmask)0)
#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))
#define FAULTS                                                                                               \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |                    \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
/* No carrier blocks these, and the shim catches them whatever the program's action is. */
#define ALWAYS_CAUGHT (FAULTS | SIGNAL_BIT(SIGKICK))
/* Carriers block these, and they wait in the kernel until a task takes them. */
#define ROUTED (~(ALWAYS_CAUGHT | UNBLOCKABLE))

#define for_each_signal(number, set)                                                                         \
    for (sigmask rest = (set), number; rest && (number = __builtin_ctzll(rest) + 1); rest &= rest - 1)

/* The part of a siginfo_t that the kernel keeps. */
struct signal {
    int number, error, code;
    union {
        struct {
            int pid;
            unsigned uid;
        } sender;
        uintptr_t address;
        uint64_t words[4];
    };
};

struct action {
    uintptr_t handler;
    unsigned long flags;
    uintptr_t restorer;
    sigmask mask;
};

/* A signal that has been taken for delivery, with the action that it found. */
struct claim {
    struct signal signal;
    struct action action;
};
