/* Signals that ask a command to end, for those that have something to finish first. */
#pragma once

#include <signal.h>

/* The signal that has come, or 0. */
extern volatile sig_atomic_t quit_signal;

/* From now on the first such signal only sets quit_signal, and interrupts a sleep. */
void quit_catch_signals(void);
