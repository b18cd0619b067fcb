/* Reasons to stay native. Each function returns one in words, or NULL. */
#pragma once

/* What the program is. It uses libc. */
const char *obstacle_at_load(void);

/* What the process has done or inherited. Call with every signal blocked. */
const char *obstacle_at_start(void);

#define OWN_FILTER "the program installed a seccomp filter while it had one thread"
