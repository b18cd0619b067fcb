#include "cli/inspect/modules.h"

#include <fcntl.h>

#include "cli/binary.h"
#include "shim/state.h"

/* Paths are those of the process's own mount namespace. */
static int find_process_elf(Dwfl_Module *module, void **owner, const char *name, Dwarf_Addr base, char **path,
                            Elf **elf)
{
    const struct modules *modules = *owner;
    g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", modules->pid, name);
    int fd = g_file_test(inside, G_FILE_TEST_IS_REGULAR) ? open(inside, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return dwfl_linux_proc_find_elf(module, owner, name, base, path, elf);
    *path = strdup(inside);
    return fd;
}

static int collect(Dwfl_Module *module, void **owner, const char *name G_GNUC_UNUSED,
                   Dwarf_Addr start G_GNUC_UNUSED, void *argument)
{
    struct modules *modules = *owner = argument;
    g_ptr_array_add(modules->all, module);
    return DWARF_CB_OK;
}

static int by_start(const void *a, const void *b)
{
    uintptr_t first = module_start(*(Dwfl_Module *const *)a), second = module_start(*(Dwfl_Module *const *)b);
    return (first > second) - (first < second);
}

static void begin_scan(struct modules *modules, const Dwfl_Callbacks *callbacks)
{
    if (!modules->dwfl) {
        g_unsetenv("DEBUGINFOD_URLS"); /* a look at a hung server must not wait for a download */
        modules->dwfl = dwfl_begin(callbacks);
        modules->all = g_ptr_array_new();
    }
    g_ptr_array_set_size(modules->all, 0);
    dwfl_report_begin(modules->dwfl);
}

static void end_scan(struct modules *modules)
{
    dwfl_report_end(modules->dwfl, NULL, NULL);
    dwfl_getmodules(modules->dwfl, collect, modules, 0);
    g_ptr_array_sort(modules->all, by_start);
}

/* libdw gives up if it may not read auxv, which CAP_SYS_PTRACE alone does not allow. */
static void report_process(Dwfl *dwfl, int pid)
{
    if (dwfl_linux_proc_report(dwfl, pid) == 0)
        return;
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    FILE *maps = fopen(path, "re");
    if (maps) {
        dwfl_linux_proc_maps_report(dwfl, maps);
        fclose(maps);
    }
}

void modules_scan_process(struct modules *modules, int pid)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = find_process_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    bool is_first = !modules->dwfl;
    modules->pid = pid;
    begin_scan(modules, &callbacks);
    report_process(modules->dwfl, pid);
    end_scan(modules);
    if (is_first) /* unless told that it is stopped, libdw stops the process to read a deleted library */
        dwfl_linux_proc_attach(modules->dwfl, pid, true);
}

void modules_scan_core(struct modules *modules, Elf *core)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo};
    begin_scan(modules, &callbacks);
    dwfl_core_file_report(modules->dwfl, core, NULL);
    end_scan(modules);
}

void modules_clear(struct modules *modules)
{
    g_clear_pointer(&modules->dwfl, dwfl_end);
    g_clear_pointer(&modules->all, g_ptr_array_unref);
}

Dwfl_Module *modules_at(const struct modules *modules, uintptr_t address)
{
    for (unsigned i = modules->all->len; i--;) {
        Dwfl_Module *module = modules->all->pdata[i];
        Dwarf_Addr start, end;
        GElf_Phdr segment;
        dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
        if (address >= start)
            return address < end || module_segment(module, PT_LOAD, address, &segment) ? module : NULL;
    }
    return NULL;
}

const char *module_path(Dwfl_Module *module)
{
    return dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
}

const char *module_name(Dwfl_Module *module)
{
    return basename(module_path(module));
}

bool module_is_library(Dwfl_Module *module)
{
    GElf_Addr bias;
    return strstr(module_name(module), "libgreenshim") ||
           binary_has_symbol(dwfl_module_getelf(module, &bias), STATE_SYMBOL);
}

uintptr_t module_start(Dwfl_Module *module)
{
    Dwarf_Addr start;
    dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    return start;
}

uintptr_t module_symbol(Dwfl_Module *module, const char *name)
{
    for (int i = dwfl_module_getsymtab(module) - 1; i > 0; i--) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *found = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);
        if (g_strcmp0(found, name) == 0 && symbol.st_shndx != SHN_UNDEF)
            return address;
    }
    return 0;
}

bool module_segment(Dwfl_Module *module, GElf_Word type, uintptr_t address, GElf_Phdr *segment)
{
    GElf_Addr bias;
    Elf *elf = dwfl_module_getelf(module, &bias);
    for (int i = 0; elf && gelf_getphdr(elf, i, segment); i++) {
        segment->p_vaddr += bias;
        if (segment->p_type == type && (!address || address - segment->p_vaddr < segment->p_memsz))
            return true;
    }
    return false;
}

size_t module_read(Dwfl_Module *module, uintptr_t address, void *buffer, size_t size)
{
    GElf_Phdr segment;
    if (!module_segment(module, PT_LOAD, address, &segment) || (segment.p_flags & PF_W))
        return 0;
    GElf_Addr bias;
    size_t file_size;
    const char *file = elf_rawfile(dwfl_module_getelf(module, &bias), &file_size);
    uint64_t offset = segment.p_offset + (address - segment.p_vaddr);
    if (!file || offset >= file_size)
        return 0;
    size = MIN(size, MIN(file_size - offset, segment.p_vaddr + segment.p_memsz - address));
    memcpy(buffer, file + offset, size);
    return size;
}
