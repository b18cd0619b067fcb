#include "cli/inspect/core.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/procfs.h>
#include <sys/stat.h>
#include <unistd.h>

static void take_note(struct core *core, const GElf_Nhdr *note, const char *contents)
{
    if (note->n_type == NT_PRSTATUS && note->n_descsz == sizeof(struct elf_prstatus)) {
        g_array_append_vals(core->threads, contents, 1);
    } else if (note->n_type == NT_PRPSINFO && note->n_descsz == sizeof(struct elf_prpsinfo)) {
        struct elf_prpsinfo process;
        memcpy(&process, contents, sizeof process);
        core->pid = process.pr_pid;
        memcpy(core->command, process.pr_fname, sizeof process.pr_fname);
    }
}

static void read_notes(struct core *core, const GElf_Phdr *segment)
{
    Elf_Data *data =
        elf_getdata_rawchunk(core->elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_NHDR);
    GElf_Nhdr note;
    size_t next = 0, name, contents;
    while (data && (next = gelf_getnote(data, next, &note, &name, &contents)))
        take_note(core, &note, (const char *)data->d_buf + contents);
}

static int by_address(const void *a, const void *b)
{
    const GElf_Phdr *first = a, *second = b;
    return (first->p_vaddr > second->p_vaddr) - (first->p_vaddr < second->p_vaddr);
}

static void read_segments(struct core *core, uint64_t file_size)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(core->elf, i, &segment); i++) {
        core->is_truncated |= segment.p_offset + segment.p_filesz > file_size;
        if (segment.p_type == PT_NOTE)
            read_notes(core, &segment);
        else if (segment.p_type == PT_LOAD && segment.p_filesz)
            g_array_append_val(core->segments, segment);
    }
    g_array_sort(core->segments, by_address);
}

static const char *load(struct core *core, const char *path)
{
    struct stat status;
    core->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (core->fd < 0 || fstat(core->fd, &status) != 0)
        return g_strerror(errno);
    elf_version(EV_CURRENT);
    core->elf = S_ISREG(status.st_mode) ? elf_begin(core->fd, ELF_C_READ_MMAP, NULL) : NULL;
    GElf_Ehdr header;
    if (!gelf_getehdr(core->elf, &header) || header.e_type != ET_CORE)
        return "not a core file (a compressed one must be unpacked first)";
    if (header.e_machine != EM_X86_64 || gelf_getclass(core->elf) != ELFCLASS64)
        return "a core of another CPU than x86-64";
    read_segments(core, status.st_size);
    return core->threads->len ? NULL : "the core is truncated or damaged: it describes no thread";
}

struct core *core_open(const char *path, char **why)
{
    struct core *core = g_new0(struct core, 1);
    core->segments = g_array_new(false, false, sizeof(GElf_Phdr));
    core->threads = g_array_new(false, false, sizeof(struct elf_prstatus));
    const char *problem = load(core, path);
    if (!problem)
        return core;
    *why = g_strdup_printf("%s: %s", path, problem);
    core_close(core);
    return NULL;
}

void core_close(struct core *core)
{
    elf_end(core->elf);
    if (core->fd >= 0)
        close(core->fd);
    g_array_unref(core->segments);
    g_array_unref(core->threads);
    g_free(core);
}

static int locate(const void *key, const void *element)
{
    uintptr_t address = *(const uintptr_t *)key;
    const GElf_Phdr *segment = element;
    return address < segment->p_vaddr ? -1 : address - segment->p_vaddr >= segment->p_filesz;
}

size_t core_read(const struct core *core, uintptr_t address, void *buffer, size_t size)
{
    if (!core->segments->len)
        return 0;
    const GElf_Phdr *segment =
        bsearch(&address, core->segments->data, core->segments->len, sizeof *segment, locate);
    if (!segment)
        return 0;
    uint64_t offset = address - segment->p_vaddr;
    ssize_t count =
        pread(core->fd, buffer, MIN(size, segment->p_filesz - offset), (off_t)(segment->p_offset + offset));
    return MAX(count, 0);
}

bool core_registers(const struct core *core, int tid, struct user_regs_struct *registers)
{
    for (unsigned i = 0; i < core->threads->len; i++) {
        const struct elf_prstatus *thread = &g_array_index(core->threads, struct elf_prstatus, i);
        if (thread->pr_pid == tid) {
            memcpy(registers, thread->pr_reg, sizeof *registers);
            return true;
        }
    }
    return false;
}
