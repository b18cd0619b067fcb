/* For the copies of the runtime's files that mutate.awk makes. */
#pragma once

#include <stdbool.h>

struct mutant {
    const char *name, *scenario;
};

/* The linker gathers the mutants into one array. */
#define MUTANT(name, scenario)                                                                               \
    static const struct mutant name __attribute__((used, section("mutants"), aligned(8))) = {#name, #scenario}

/* Whether it is the one under test. */
bool is_alive(const struct mutant *mutant);
