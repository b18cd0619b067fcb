/* Names for generated code, from the /tmp/perf-PID.map that the JVM, Node.js and others write for perf. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The process's map; empty if it has none. */
GArray *jit_map_load(int pid);

/* NULL if the map has no such code. */
const char *jit_map_find(const GArray *map, uintptr_t address);
