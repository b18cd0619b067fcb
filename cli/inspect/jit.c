#include "cli/inspect/jit.h"

#include <stdbool.h>

#include "cli/inspect/proc.h"

struct code {
    uintptr_t start, size;
    char *name;
};

static void clear_code(void *code)
{
    g_free(((struct code *)code)->name);
}

static char *read_map(int pid)
{
    g_autofree char *name = g_strdup_printf("root/tmp/perf-%d.map", proc_inner_tid(pid) ?: pid);
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    bool is_plain = g_file_test(path, G_FILE_TEST_IS_REGULAR) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK);
    return is_plain ? proc_text(pid, name) : NULL;
}

/* Each line is a start and a size in hexadecimal, and a name. */
GArray *jit_map_load(int pid)
{
    GArray *map = g_array_new(false, false, sizeof(struct code));
    g_array_set_clear_func(map, clear_code);
    g_autofree char *text = read_map(pid);
    for (char *rest = text; rest;) {
        char *field = strsep(&rest, "\n");
        struct code code;
        code.start = g_ascii_strtoull(field, &field, 16);
        code.size = g_ascii_strtoull(field, &field, 16);
        code.name = g_strdup(g_strstrip(field));
        g_array_append_val(map, code);
    }
    return map;
}

/* Addresses are reused, so the last line wins. */
const char *jit_map_find(const GArray *map, uintptr_t address)
{
    for (unsigned i = map->len; i--;) {
        const struct code *code = &g_array_index(map, struct code, i);
        if (address - code->start < code->size)
            return code->name;
    }
    return NULL;
}
