#include "cli/inspect/quit.h"

#include <glib.h>

volatile sig_atomic_t quit_signal;

void quit_by_signal(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

/* One Ctrl-C may arrive twice: from the terminal, and passed on by a wrapper such as timeout or sudo. */
static void note_signal(int number)
{
    static gint64 first_time;
    gint64 now = g_get_monotonic_time();
    if (!quit_signal) {
        quit_signal = number;
        first_time = now;
    } else if (now - first_time > G_USEC_PER_SEC) {
        quit_by_signal(number);
    }
}

void quit_catch_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaction(numbers[i], &action, NULL);
}
