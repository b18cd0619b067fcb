#include "cli/inspect/symbols.h"

#include <dwarf.h>
#include <inttypes.h>
#include <sys/syscall.h>

#include "cli/inspect/jit.h"

char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

/* libdw searches a symbol table from end to end, so each answer is kept. */
struct symbols {
    const struct target *target;
    GHashTable *places;    /* an array of struct place, by address */
    GHashTable *variables; /* a name or NULL, by address */
    GArray *jit_map;       /* NULL for a core */
};

static void free_place(void *place)
{
    g_free(((struct place *)place)->function);
    g_free(place);
}

struct symbols *symbols_new(const struct target *target)
{
    struct symbols *symbols = g_new(struct symbols, 1);
    symbols->target = target;
    symbols->places = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    symbols->variables = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    symbols->jit_map = target->core ? NULL : jit_map_load(target->pid);
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    g_hash_table_unref(symbols->places);
    g_hash_table_unref(symbols->variables);
    g_clear_pointer(&symbols->jit_map, g_array_unref);
    g_free(symbols);
}

static char *readable_name(const char *name)
{
    if (!name)
        return NULL;
    g_autofree char *unversioned = g_strndup(name, strcspn(name, "@"));
    char *demangled = g_str_has_prefix(name, "_Z") ? __cxa_demangle(unversioned, NULL, NULL, NULL) : NULL;
    return demangled ?: g_steal_pointer(&unversioned);
}

/* In a stripped file, the nearest symbol is most often another function's. */
static char *symbol_at(Dwfl_Module *module, uintptr_t address, GElf_Off *offset)
{
    GElf_Sym symbol;
    const char *name = dwfl_module_addrinfo(module, address, offset, &symbol, NULL, NULL, NULL);
    return name && *offset < symbol.st_size ? readable_name(name) : NULL;
}

static char *inlined_name(Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    return readable_name(dwarf_formstring(dwarf_attr_integrate(scope, DW_AT_linkage_name, &attribute))
                             ?: dwarf_diename(scope));
}

static void move_to_call_site(struct place *place, Dwarf_Die *unit, Dwarf_Die *scope)
{
    Dwarf_Attribute attribute;
    Dwarf_Files *files;
    Dwarf_Word file, line;
    bool known = dwarf_getsrcfiles(unit, &files, NULL) == 0 &&
                 dwarf_formudata(dwarf_attr(scope, DW_AT_call_file, &attribute), &file) == 0 &&
                 dwarf_formudata(dwarf_attr(scope, DW_AT_call_line, &attribute), &line) == 0;
    place->file = known ? dwarf_filesrc(files, file, NULL, NULL) : NULL;
    place->line = known ? (int)line : 0;
}

/* Appends the scopes around an address, innermost first. libdw's own search fails, and leaks, where link-time
 * optimization has put an inlined function's origin in another unit. */
static void find_scopes(GArray *scopes, Dwarf_Die *parent, Dwarf_Addr address, int depth)
{
    enum { DEEPEST = 500 };
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end && !scopes->len; end = dwarf_siblingof(&die, &die)) {
        bool is_around = dwarf_haspc(&die, address) > 0;
        int tag = dwarf_tag(&die);
        if (depth < DEEPEST && (is_around || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                                tag == DW_TAG_structure_type || tag == DW_TAG_class_type))
            find_scopes(scopes, &die, address, depth + 1);
        if (is_around)
            g_array_append_val(scopes, die);
    }
}

/* Adds the functions that are inlined at this place, and moves it to where the outermost one is called. */
static void add_inlined(GPtrArray *places, Dwfl_Module *module, struct place *place)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(module, place->address, &bias);
    g_autoptr(GArray) scopes = g_array_new(false, false, sizeof(Dwarf_Die));
    if (unit)
        find_scopes(scopes, unit, place->address - bias, 0);
    for (unsigned i = 0; i < scopes->len; i++) {
        Dwarf_Die *scope = &g_array_index(scopes, Dwarf_Die, i);
        if (dwarf_tag(scope) == DW_TAG_subprogram)
            break;
        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
            continue;
        struct place *inlined = g_memdup2(place, sizeof *place);
        inlined->function = inlined_name(scope);
        inlined->is_inlined = true;
        g_ptr_array_add(places, inlined);
        move_to_call_site(place, unit, scope);
    }
}

/* A handler returns to a call of rt_sigreturn, and the byte before that belongs to no function. */
static bool is_signal_return(const struct target *target, uintptr_t address)
{
    static const uint8_t restorer[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05};
    uint8_t code[sizeof restorer];
    return target_read(target, address + 1, code, sizeof code) && memcmp(code, restorer, sizeof code) == 0;
}

static GPtrArray *look_up(const struct symbols *symbols, uintptr_t address)
{
    GPtrArray *places = g_ptr_array_new_with_free_func(free_place);
    struct place place = {.address = address};
    Dwfl_Module *module = modules_at(&symbols->target->modules, address);
    if (module) {
        GElf_Off offset;
        place.module = module_name(module);
        place.module_offset = address - module_start(module);
        place.file = dwfl_lineinfo(dwfl_module_getsrc(module, address), NULL, &place.line, NULL, NULL, NULL);
        add_inlined(places, module, &place);
        place.function = symbol_at(module, address, &offset);
        if (!place.function && is_signal_return(symbols->target, address))
            place.function = g_strdup("<signal handler called>");
    } else if (symbols->jit_map) {
        place.function = g_strdup(jit_map_find(symbols->jit_map, address));
    }
    g_ptr_array_add(places, g_memdup2(&place, sizeof place));
    return places;
}

GPtrArray *symbols_places(struct symbols *symbols, GBytes *addresses)
{
    GPtrArray *all = g_ptr_array_new();
    size_t size;
    const uintptr_t *address = g_bytes_get_data(addresses, &size);
    for (size_t i = 0; i < size / sizeof *address; i++) {
        GPtrArray *places = g_hash_table_lookup(symbols->places, (void *)address[i]);
        if (!places) {
            places = look_up(symbols, address[i]);
            g_hash_table_insert(symbols->places, (void *)address[i], places);
        }
        g_ptr_array_extend(all, places, NULL, NULL);
    }
    return all;
}

const char *symbols_variable(struct symbols *symbols, uintptr_t address)
{
    void *known;
    if (g_hash_table_lookup_extended(symbols->variables, (void *)address, NULL, &known))
        return known;
    Dwfl_Module *module = modules_at(&symbols->target->modules, address);
    if (!module)
        return NULL;
    GElf_Off offset;
    g_autofree char *name = symbol_at(module, address, &offset);
    char *text = name && offset ? g_strdup_printf("%s+0x%" PRIx64, name, offset) : g_strdup(name);
    g_hash_table_insert(symbols->variables, (void *)address, text);
    return text;
}

static bool is_library_code(const struct place *place)
{
    static const char *const modules[] = {"libc.so", "libstdc++.so", "libgreenshim"};
    static const char *const functions[] = {"__gthread_", "std::", "void std::"};
    for (size_t i = 0; place->module && i < G_N_ELEMENTS(modules); i++)
        if (g_str_has_prefix(place->module, modules[i]))
            return true;
    for (size_t i = 0; place->function && i < G_N_ELEMENTS(functions); i++)
        if (g_str_has_prefix(place->function, functions[i]))
            return true;
    return false;
}

const struct place *places_own_code(const GPtrArray *places)
{
    for (unsigned i = 0; i < places->len; i++)
        if (!is_library_code(places->pdata[i]))
            return places->pdata[i];
    return places->len ? places->pdata[0] : NULL;
}

char *place_text(const struct place *place)
{
    const char *function = place->function ?: "??";
    if (place->file)
        return g_strdup_printf("%s at %s:%d", function, basename(place->file), place->line);
    if (place->module)
        return g_strdup_printf("%s (%s+0x%" PRIxPTR ")", function, place->module, place->module_offset);
    return g_strdup_printf("%s (generated code at 0x%" PRIxPTR ")", function, place->address);
}
