/* Damage to what the command reads from a target. It follows from a seed, and the target stays as it is. */
#pragma once

#include <stdint.h>

/* From now on, some words that are read from a process or a core come back wrong. Seed 0 ends that. */
void damage_reads(uint32_t seed);

/* Changes a few words of a core file, in its headers, its notes and the loader's structures. */
void damage_core_file(int fd, uint32_t seed);
void repair_core_file(int fd);
