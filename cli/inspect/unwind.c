#include "cli/inspect/unwind.h"

#include <dwarf.h>

/* libunwind exports this for accessors such as ours, but declares it in no header. */
int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t ip, unw_dyn_info_t *, unw_proc_info_t *,
                                       int need_unwind_info, void *argument);

enum { READS_PER_STEP = 1 << 18 };

struct unwinder {
    const struct target *target;
    unw_addr_space_t space;
    GHashTable *pages; /* struct page, by address */
    const struct registers *registers;
    unsigned reads_left; /* for this step: corrupt unwind rules can be a program that never ends */
};

struct page {
    size_t size; /* that could be read */
    char bytes[PAGE_BYTES];
};

static const struct page *page_at(struct unwinder *unwinder, uintptr_t start)
{
    struct page *page = g_hash_table_lookup(unwinder->pages, (void *)start);
    if (!page) {
        page = g_new(struct page, 1);
        page->size = target_read_some(unwinder->target, start, page->bytes, PAGE_BYTES);
        g_hash_table_insert(unwinder->pages, (void *)start, page);
    }
    return page;
}

static int access_memory(unw_addr_space_t space G_GNUC_UNUSED, unw_word_t address, unw_word_t *value,
                         int write, void *argument)
{
    struct unwinder *unwinder = argument;
    if (write || !unwinder->reads_left)
        return -UNW_EINVAL;
    unwinder->reads_left--;
    size_t offset = address % PAGE_BYTES;
    const struct page *page = page_at(unwinder, address - offset);
    if (offset + sizeof *value <= page->size) {
        memcpy(value, page->bytes + offset, sizeof *value);
        return 0;
    }
    *value = 0; /* a table may end in the middle of a word */
    return target_read_some(unwinder->target, address, value, sizeof *value) ? 0 : -UNW_EINVAL;
}

static int access_register(unw_addr_space_t space G_GNUC_UNUSED, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument)
{
    const struct unwinder *unwinder = argument;
    if (write || number < 0 || number >= REGISTER_COUNT)
        return -UNW_EBADREG;
    *value = unwinder->registers->values[number];
    if (number == UNW_X86_64_RIP)
        *value -= unwinder->registers->after_call;
    return 0;
}

/* The start of .eh_frame_hdr, in the encodings that every linker uses. */
struct table_header {
    uint8_t version, frames_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
};

static int find_procedure(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *procedure, int need_rules,
                          void *argument)
{
    const struct target *target = ((struct unwinder *)argument)->target;
    Dwfl_Module *module = modules_at(&target->modules, ip);
    GElf_Phdr segment;
    struct table_header header;
    if (!module || !module_segment(module, PT_GNU_EH_FRAME, 0, &segment) ||
        !target_fetch(target, segment.p_vaddr, &header) || header.count_encoding != DW_EH_PE_udata4 ||
        header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return -UNW_ENOINFO;
    unw_dyn_info_t table = {
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .start_ip = ip,
        .end_ip = ip + 1,
        .u.rti = {.segbase = segment.p_vaddr,
                  .table_data = segment.p_vaddr + sizeof header,
                  .table_len = header.count}, /* in words, of which an entry is one */
    };
    return UNW_OBJ(dwarf_search_unwind_table)(space, ip, &table, procedure, need_rules, argument);
}

/* libunwind frees what its own search has allocated, but calls this all the same. */
static void release_procedure(unw_addr_space_t space G_GNUC_UNUSED, unw_proc_info_t *procedure G_GNUC_UNUSED,
                              void *argument G_GNUC_UNUSED)
{
}

static int find_registered_code(unw_addr_space_t space G_GNUC_UNUSED, unw_word_t *list G_GNUC_UNUSED,
                                void *argument G_GNUC_UNUSED)
{
    return -UNW_ENOINFO;
}

struct unwinder *unwinder_new(const struct target *target)
{
    static unw_accessors_t accessors = {.find_proc_info = find_procedure,
                                        .put_unwind_info = release_procedure,
                                        .get_dyn_info_list_addr = find_registered_code,
                                        .access_mem = access_memory,
                                        .access_reg = access_register};
    struct unwinder *unwinder = g_new0(struct unwinder, 1);
    unwinder->target = target;
    unwinder->space = unw_create_addr_space(&accessors, 0);
    unwinder->pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    unw_set_caching_policy(unwinder->space, UNW_CACHE_GLOBAL);
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    unw_destroy_addr_space(unwinder->space);
    g_hash_table_unref(unwinder->pages);
    g_free(unwinder);
}

void unwinder_forget(struct unwinder *unwinder)
{
    g_hash_table_remove_all(unwinder->pages);
}

void unwinder_preload(struct unwinder *unwinder, uintptr_t sp)
{
    enum { PAGES = 32 };
    for (size_t i = 0; i < PAGES; i++)
        if (!page_at(unwinder, sp - sp % PAGE_BYTES + i * PAGE_BYTES)->size)
            return;
}

/* Through code that has no unwind tables, libunwind follows rbp, which may lead anywhere. */
static bool is_plausible(struct unwinder *unwinder, uintptr_t ip)
{
    const struct target *target = unwinder->target;
    Dwfl_Module *module = modules_at(&target->modules, ip);
    GElf_Phdr segment;
    if (module)
        return !module_segment(module, PT_LOAD, ip, &segment) || (segment.p_flags & PF_X);
    return page_at(unwinder, ip - ip % PAGE_BYTES)->size;
}

static bool step(struct unwinder *unwinder, unw_cursor_t *cursor, unw_word_t *ip)
{
    unwinder->reads_left = READS_PER_STEP;
    return unw_step(cursor) > 0 && unw_get_reg(cursor, UNW_REG_IP, ip) == 0 && is_plausible(unwinder, *ip);
}

GBytes *unwinder_walk(struct unwinder *unwinder, const struct registers *registers)
{
    uintptr_t addresses[MOST_FRAMES] = {registers->values[UNW_X86_64_RIP] - registers->after_call};
    size_t count = 1;
    unwinder->registers = registers;
    unw_cursor_t cursor;
    unw_word_t ip;
    if (unw_init_remote(&cursor, unwinder->space, unwinder) == 0)
        while (count < MOST_FRAMES && step(unwinder, &cursor, &ip))
            addresses[count++] = unw_is_signal_frame(&cursor) > 0 ? ip : ip - 1;
    return g_bytes_new(addresses, count * sizeof *addresses);
}
