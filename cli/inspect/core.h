/* A core file: the memory and the kernel threads of a process that is no more. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

struct core {
    int fd;
    Elf *elf;
    int pid;
    char command[17];
    bool is_truncated;
    GArray *segments; /* GElf_Phdr, by address */
    GArray *threads;  /* struct elf_prstatus */
};

/* NULL, with *why set, if the file is no core of an x86-64 process. */
struct core *core_open(const char *path, char **why);
void core_close(struct core *core);

/* Copies what one segment holds from this address on, and returns how many bytes that is. */
size_t core_read(const struct core *core, uintptr_t address, void *buffer, size_t size);

bool core_registers(const struct core *core, int tid, struct user_regs_struct *registers);
