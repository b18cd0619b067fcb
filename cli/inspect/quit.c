#include "cli/inspect/quit.h"

#include <glib.h>

volatile sig_atomic_t quit_signal;

static void note_signal(int number)
{
    quit_signal = number;
}

void quit_catch_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaction(numbers[i], &action, NULL);
}
