/* The program and the libraries that a target has loaded. */
#pragma once

#include <elfutils/libdwfl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct modules {
    int pid; /* 0 for a core */
    Dwfl *dwfl;
    GPtrArray *all; /* Dwfl_Module, by address */
};

/* Scanning a process again picks up what it has loaded since. */
void modules_scan_process(struct modules *modules, int pid);
void modules_scan_core(struct modules *modules, Elf *core);
void modules_clear(struct modules *modules);

/* The module whose mappings or zeroed data hold this address, or NULL. */
Dwfl_Module *modules_at(const struct modules *modules, uintptr_t address);

const char *module_path(Dwfl_Module *module);
const char *module_name(Dwfl_Module *module);
uintptr_t module_start(Dwfl_Module *module);

/* Whether it is greenshim's library, by its name or its contents. */
bool module_is_library(Dwfl_Module *module);

/* Where it defines a symbol, or 0. */
uintptr_t module_symbol(Dwfl_Module *module, const char *name);

/* Finds a segment of this type that holds `address`, or any if that is 0. Its p_vaddr is as loaded. */
bool module_segment(Dwfl_Module *module, GElf_Word type, uintptr_t address, GElf_Phdr *segment);

/* Copies read-only contents from the module's file, since a core leaves them out. Returns their size. */
size_t module_read(Dwfl_Module *module, uintptr_t address, void *buffer, size_t size);
