#include "cli/binary.h"

#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <linux/binfmts.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "shim/state.h"

#define GLIBC_LOADER "ld-linux-x86-64.so.2"

enum { MAX_SCRIPT_DEPTH = 4 }; /* the kernel's own limit */

static int open_regular(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

static char *script_interpreter(const char *path)
{
    char head[BINPRM_BUF_SIZE + 1] = "";
    int fd = open_regular(path);
    if (fd < 0)
        return NULL;
    bool script = read(fd, head, BINPRM_BUF_SIZE) > 2 && g_str_has_prefix(head, "#!");
    close(fd);
    const char *name = head + 2 + strspn(head + 2, " \t");
    return script ? g_strndup(name, strcspn(name, " \t\n")) : NULL;
}

char *binary_executed_file(const char *path)
{
    char *file = g_strdup(path);
    for (int depth = 0; depth < MAX_SCRIPT_DEPTH; depth++) {
        char *interpreter = script_interpreter(file);
        if (!interpreter)
            break;
        g_free(file);
        file = interpreter;
    }
    return file;
}

char *binary_missing_interpreter(const char *command)
{
    g_autofree char *path = g_find_program_in_path(command);
    g_autofree char *file = path ? binary_executed_file(path) : NULL;
    if (!file || g_file_test(file, G_FILE_TEST_EXISTS))
        return NULL;
    return g_strdup_printf("its interpreter %s is missing%s", file,
                           g_str_has_suffix(file, "\r") ? " (the script has Windows line ends)" : "");
}

bool binary_has_symbol(Elf *elf, const char *name)
{
    GElf_Shdr header;
    GElf_Sym symbol;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        Elf_Data *data = header.sh_type == SHT_DYNSYM ? elf_getdata(section, NULL) : NULL;
        for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
            if (g_strcmp0(elf_strptr(elf, header.sh_link, symbol.st_name), name) == 0)
                return true;
    }
    return false;
}

bool binary_is_library(const char *path)
{
    int fd = open_regular(path);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    bool is_library = binary_has_symbol(elf, STATE_SYMBOL);
    elf_end(elf);
    close(fd);
    return is_library;
}

static Elf_Data *segment_data(Elf *elf, GElf_Word kind, Elf_Type contents)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == kind)
            return elf_getdata_rawchunk(elf, (int64_t)header.p_offset, header.p_filesz, contents);
    return NULL;
}

/* The loader has no interpreter either, yet it preloads for the program that it is asked to run. */
static bool has_soname(Elf *elf)
{
    Elf_Data *dynamic = segment_data(elf, PT_DYNAMIC, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; dynamic && gelf_getdyn(dynamic, i, &entry); i++)
        if (entry.d_tag == DT_SONAME)
            return true;
    return false;
}

static enum obstacle linkage_obstacle(Elf *elf, const char *file, char **why)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_type == ET_REL || header.e_type == ET_CORE)
        return OBSTACLE_NONE;
    if (header.e_machine != EM_X86_64 || gelf_getclass(elf) != ELFCLASS64) {
        *why = g_strdup_printf("%s is built for another CPU than x86-64", file);
        return OBSTACLE_OTHER_CPU;
    }
    Elf_Data *interpreter = segment_data(elf, PT_INTERP, ELF_T_BYTE);
    if (!interpreter) {
        if (has_soname(elf))
            return OBSTACLE_NONE;
        *why = g_strdup_printf("%s is statically linked", file);
        return OBSTACLE_STATIC;
    }
    g_autofree char *loader = g_strndup(interpreter->d_buf, interpreter->d_size);
    if (!loader || g_str_has_suffix(loader, GLIBC_LOADER))
        return OBSTACLE_NONE;
    *why = g_strdup_printf("%s uses another libc than glibc (its loader is %s)", file, loader);
    return OBSTACLE_OTHER_LIBC;
}

static enum obstacle elf_obstacle(const char *file, char **why)
{
    int fd = open_regular(file);
    if (fd < 0)
        return OBSTACLE_NONE;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    enum obstacle obstacle = linkage_obstacle(elf, file, why);
    elf_end(elf);
    close(fd);
    return obstacle;
}

/* What would make the kernel set AT_SECURE, under which the loader ignores LD_PRELOAD. */
static const char *privilege_gained(const char *file)
{
    struct stat status;
    struct statvfs mount;
    if (stat(file, &status) != 0 || statvfs(file, &mount) != 0 || (mount.f_flag & ST_NOSUID))
        return NULL;
    bool may_change_ids = prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
    if (may_change_ids && (status.st_mode & S_ISUID) && status.st_uid != getuid())
        return "is setuid";
    if (may_change_ids && (status.st_mode & S_ISGID) && (status.st_mode & S_IXGRP) &&
        status.st_gid != getgid())
        return "is setgid";
    if (getuid() != 0 && getxattr(file, "security.capability", NULL, 0) > 0)
        return "has file capabilities";
    return NULL;
}

enum obstacle binary_obstacle(const char *path, char **why)
{
    g_autofree char *file = binary_executed_file(path);
    enum obstacle obstacle = elf_obstacle(file, why);
    if (obstacle != OBSTACLE_NONE)
        return obstacle;
    const char *privilege = privilege_gained(file);
    if (!privilege)
        return OBSTACLE_NONE;
    *why = g_strdup_printf("%s %s, so the loader ignores LD_PRELOAD", file, privilege);
    return OBSTACLE_PRIVILEGED;
}
