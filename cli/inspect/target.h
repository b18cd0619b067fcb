/* The process or the core that is being looked at. Nothing that is read from it can be trusted: it changes
 * meanwhile, and its program may have scribbled on it.
 *
 * Here and in the modules built on this one, a function that fails sets *why to one line, for g_free. */
#pragma once

#include <argp.h>

#include "cli/inspect/core.h"
#include "cli/inspect/modules.h"
#include "shim/state.h"

struct target {
    int pid;
    char *command;
    char *label;       /* as in "process 1234 (mariadbd)" */
    struct core *core; /* NULL for a live process */
    struct modules modules;
    Dwfl_Module *library; /* NULL if it is not loaded */
    uintptr_t state_address;
};

struct target *target_open_process(int pid, char **why);
struct target *target_open_core(const char *path, char **why);
void target_close(struct target *target);

/* Finds the libraries that a live process has now. Modules found before are no longer valid. */
void target_rescan(struct target *target);

typedef struct target Target;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_close)

/* Returns how many bytes could be read, from the first on. */
size_t target_read_some(const struct target *target, uintptr_t address, void *buffer, size_t size);

static inline bool target_read(const struct target *target, uintptr_t address, void *buffer, size_t size)
{
    return target_read_some(target, address, buffer, size) == size;
}

/* Copies *pointer, where `pointer` is one of the target's. */
#define target_fetch(target, pointer, copy) target_read(target, (uintptr_t)(pointer), copy, sizeof *(copy))

/* A copied bool may hold any byte. */
static inline bool flag_is_set(const bool *flag)
{
    return *(const unsigned char *)flag;
}

/* Copies the library's state, if that is of our own layout. Its strings are terminated. */
bool target_read_state(const struct target *target, struct state *copy, char **why);

/* The same, and fails unless the process is green. */
bool target_read_green_state(const struct target *target, struct state *copy, char **why);

/* Sets *why to say that this part of the library's state makes no sense, and returns false. */
bool target_corrupt(const struct target *target, const char *part, char **why);

/* For an argp parser's last case: takes the one PID argument. */
error_t target_parse_pid(int key, const char *arg, struct argp_state *parser, int *pid);
