/* A bubblewrap sandbox for one run: the host read-only, the current folder writable but thrown away, a
 * /tmp, /run, pids and IPC of its own, and loopback only. */
#pragma once

#include "cli/harness/harness.h"

/* Where things are, as seen from inside. */
#define SANDBOX_HOME "/run/greenshim"
#define SANDBOX_GREENSHIM "/run/greenshim/greenshim"
#define SANDBOX_LIBRARY "/run/greenshim/libgreenshim.so"
#define SANDBOX_EXCHANGE "/run/greenshim/exchange"

struct sandbox {
    char *folder; /* the current one */
    bool copies;  /* the folder is copied for each run, for want of overlay mounts */
    char *library;
    GPtrArray *programs; /* host files that stay visible although they lie in /tmp or /run */

    /* On the host, what the last run left. */
    char *root;     /* holds the others */
    char *written;  /* the current folder's upper layer, or its copy */
    char *tmp;      /* its /tmp */
    char *exchange; /* its SANDBOX_EXCHANGE */
};

/* Fails unless a sandbox can be made here. `programs` are names as they would be typed. */
bool sandbox_open(struct sandbox *sandbox, const char *library, char *const *programs,
                  struct failure *failure);

/* Whether this names a file on the host that lies in a folder which the sandbox replaces. */
bool sandbox_hides(const struct sandbox *sandbox, const char *name);

/* Runs a command in a fresh sandbox, and fails unless it succeeds. */
bool sandbox_run(const struct sandbox *sandbox, char *const *command, char **environment, double limit,
                 struct failure *failure);
