/* Whether the dynamic loader would preload the library into a program. */
#pragma once

#include <libelf.h>
#include <stdbool.h>

enum obstacle {
    OBSTACLE_NONE, /* also for a file that cannot be read, or that is neither ELF nor a script */
    OBSTACLE_STATIC,
    OBSTACLE_PRIVILEGED, /* setuid, setgid or file capabilities, as they would apply to this user */
    OBSTACLE_OTHER_LIBC,
    OBSTACLE_OTHER_CPU,
};

/* Looks at the file, or at its interpreter if it is a script. With an obstacle, *why gets a sentence
 * for g_free, such as "/bin/busybox is statically linked". */
enum obstacle binary_obstacle(const char *path, char **why);

/* The file itself, or its interpreter if it is a script, for g_free. */
char *binary_executed_file(const char *path);

/* Why exec has not found a command that is there, such as a script with Windows line ends, for g_free; or
 * NULL. */
char *binary_missing_interpreter(const char *command);

/* Whether its dynamic symbols include this one, defined or not. `elf` may be NULL. */
bool binary_has_symbol(Elf *elf, const char *name);

/* Whether the file is the library, under whatever name. */
bool binary_is_library(const char *path);
