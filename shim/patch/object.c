#include "shim/patch/object.h"

#include "runtime/arch/x86_64/cpu.h"
#include "runtime/text.h"

#include <sys/auxv.h>

static const ElfW(Phdr) * find_header(const struct object *object, uint32_t type, uint32_t flags)
{
    for (size_t i = 0; i < object->header_count; i++)
        if (object->headers[i].p_type == type && (object->headers[i].p_flags & flags) == flags)
            return &object->headers[i];
    return NULL;
}

static void find_text(struct object *object)
{
    const ElfW(Phdr) *text = find_header(object, PT_LOAD, PF_X);
    object->text = text ? (uint8_t *)(object->base + text->p_vaddr) : NULL;
    object->text_end = text ? object->text + text->p_filesz : NULL;
}

void object_at(const void *header, struct object *object)
{
    const ElfW(Ehdr) *elf = header;
    *object = (struct object){
        .path = "",
        .headers = (const ElfW(Phdr) *)((const char *)header + elf->e_phoff),
        .header_count = elf->e_phnum,
    };
    const ElfW(Phdr) *first = find_header(object, PT_LOAD, 0);
    object->base = (uintptr_t)header - (first ? first->p_vaddr : 0);
    find_text(object);
}

struct visit {
    bool (*visit)(const struct object *, void *);
    void *context;
};

static int visit_one(struct dl_phdr_info *info, size_t size, void *argument)
{
    (void)size;
    struct visit *visit = argument;
    struct object object = {info->dlpi_name, info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum, NULL, NULL};
    find_text(&object);
    return visit->visit(&object, visit->context);
}

bool objects_visit(bool (*visit)(const struct object *, void *), void *context)
{
    return dl_iterate_phdr(visit_one, &(struct visit){visit, context});
}

/* The wanted address comes in as the answer's `text`. */
static bool take_if_containing(const struct object *object, void *context)
{
    struct object *answer = context;
    if (answer->text < object->text || answer->text >= object->text_end)
        return false;
    *answer = *object;
    return true;
}

bool object_containing(const void *address, struct object *object)
{
    object->text = (uint8_t *)address;
    return objects_visit(take_if_containing, object);
}

/* The kernel reads a signal mask before it refuses the request, so this needs no handler for faults. */
static bool is_elf_header(const void *address)
{
    return sys(rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EINVAL &&
           __builtin_memcmp(address, ELFMAG, SELFMAG) == 0;
}

bool objects_visit_unlocked(bool (*visit)(const struct object *, void *), void *context)
{
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        const void *header = (const void *)map->l_addr;
        struct object object;
        if (!header) /* a program at a fixed address */
            header = (const void *)(getauxval(AT_PHDR) & -PAGE_BYTES);
        if (!is_elf_header(header))
            continue;
        object_at(header, &object);
        object.path = map->l_name;
        if (visit(&object, context))
            return true;
    }
    return false;
}

bool object_of_address(uintptr_t address, struct object *object)
{
    object->text = (uint8_t *)address;
    return objects_visit_unlocked(take_if_containing, object);
}

bool object_is_go(const struct object *object)
{
    for (const ElfW(Phdr) *header = object->headers; header < object->headers + object->header_count;
         header++) {
        const char *at = (const char *)(object->base + header->p_vaddr), *end = at + header->p_filesz;
        size_t unit = header->p_align == 8 ? 8 : 4;
        while (header->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) < end) {
            const ElfW(Nhdr) *note = (const ElfW(Nhdr) *)at;
            if (note->n_namesz == 4 && text_equal(at + sizeof *note, "Go"))
                return true;
            at += ROUND_UP(ROUND_UP(sizeof *note + note->n_namesz, unit) + note->n_descsz, unit);
        }
    }
    return false;
}

void *vdso_function(const char *name)
{
    const void *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    struct object vdso;
    if (!header)
        return NULL;
    object_at(header, &vdso);
    const ElfW(Phdr) *dynamic = find_header(&vdso, PT_DYNAMIC, 0);
    uintptr_t tables[DT_SYMTAB + 1] = {0};
    for (const ElfW(Dyn) *entry = dynamic ? (void *)(vdso.base + dynamic->p_vaddr) : NULL;
         entry && entry->d_tag; entry++)
        if (entry->d_tag > 0 && entry->d_tag <= DT_SYMTAB)
            tables[entry->d_tag] = vdso.base + entry->d_un.d_ptr;
    if (!tables[DT_HASH] || !tables[DT_STRTAB] || !tables[DT_SYMTAB])
        return NULL;
    const ElfW(Sym) *symbols = (const ElfW(Sym) *)tables[DT_SYMTAB];
    for (uint32_t i = 0, count = ((const uint32_t *)tables[DT_HASH])[1]; i < count; i++)
        if (text_equal((const char *)tables[DT_STRTAB] + symbols[i].st_name, name))
            return (void *)(vdso.base + symbols[i].st_value);
    return NULL;
}

static bool functions_read(const uint8_t *header, size_t size, struct functions *functions)
{
    /* Version 1; then the encodings of the pointer to the rules, of the count, and of the entries. */
    static const uint8_t usual[] = {1, 0x1b, 0x03, 0x3b};
    enum { COUNT_AT = 8, ENTRIES_AT = 12 };
    if (size < ENTRIES_AT || __builtin_memcmp(header, usual, sizeof usual) != 0)
        return false;
    *functions = (struct functions){header, (const void *)(header + ENTRIES_AT),
                                    *(const uint32_t *)(header + COUNT_AT), NULL, NULL};
    return functions->count <= (size - ENTRIES_AT) / sizeof *functions->entries;
}

bool object_functions(const struct object *object, struct functions *functions)
{
    const ElfW(Phdr) *header = find_header(object, PT_GNU_EH_FRAME, 0);
    if (!header ||
        !functions_read((const uint8_t *)(object->base + header->p_vaddr), header->p_memsz, functions))
        return false;
    for (const ElfW(Phdr) *load = object->headers; load < object->headers + object->header_count; load++) {
        if (load->p_type == PT_LOAD && header->p_vaddr - load->p_vaddr < load->p_memsz) {
            functions->segment = (const uint8_t *)(object->base + load->p_vaddr);
            functions->segment_end = functions->segment + load->p_memsz;
        }
    }
    return functions->segment;
}

bool functions_find(const struct functions *functions, const uint8_t *address, uint8_t **start, uint8_t **end)
{
    size_t low = 0, high = functions->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (functions->base + functions->entries[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    const struct function_entry *entry = &functions->entries[low - 1];
    const struct {
        uint32_t length, common_rules;
        int32_t start; /* relative to this field, in the usual encoding */
        uint32_t size;
    } *rules = (const void *)(functions->base + entry->rules);
    if ((const uint8_t *)rules < functions->segment || (const uint8_t *)(rules + 1) > functions->segment_end)
        return false;
    *start = (uint8_t *)functions->base + entry->start;
    *end = *start + rules->size;
    return (const uint8_t *)&rules->start + rules->start == *start && address < *end;
}
