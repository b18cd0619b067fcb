/* Signals that ask a command to end, for those that have something to finish first. */
#pragma once

#include <signal.h>

/* The signal that has come, or 0. */
extern volatile sig_atomic_t quit_signal;

/* From now on such a signal only sets quit_signal, and interrupts a sleep. One that comes over a second after
 * the first is fatal. */
void quit_catch_signals(void);

/* Ends the command as if that signal had never been caught. */
void quit_by_signal(int number);
