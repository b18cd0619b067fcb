#include "cli/check/injection.h"

#include <elfutils/libdwfl.h>
#include <stdlib.h>

#include "cli/harness/evidence.h"
#include "cli/harness/report.h"
#include "cli/term.h"

/* "function (file.c:12)", or as much of that as the object tells. The offset is of a return address. */
static char *describe_place(const char *object, const char *offset)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    g_unsetenv("DEBUGINFOD_URLS"); /* a check stays off the network */
    Dwfl *dwfl = dwfl_begin(&callbacks);
    Dwfl_Module *module = g_file_test(object, G_FILE_TEST_IS_REGULAR)
                              ? dwfl_report_elf(dwfl, object, object, -1, 0, true)
                              : NULL;
    dwfl_report_end(dwfl, NULL, NULL);
    Dwarf_Addr start = 0, address = strtoull(offset, NULL, 16) - 1;
    dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    if (address < start) /* an executable with a fixed address */
        address += start;

    const char *function = dwfl_module_addrname(module, address);
    Dwfl_Line *source = dwfl_module_getsrc(module, address);
    int line = 0;
    const char *file = dwfl_lineinfo(source, NULL, &line, NULL, NULL, NULL);
    g_autofree char *spot = file ? g_strdup_printf("%s:%d", basename(file), line)
                                 : g_strdup_printf("%s+%s", basename(object), offset);
    char *place = function ? g_strdup_printf("%s (%s)", function, spot) : g_steal_pointer(&spot);
    dwfl_end(dwfl);
    return place;
}

json_t *injections_of(const json_t *events)
{
    json_t *injections = json_array(), *event;
    json_auto_t *sites = json_object();
    size_t i;
    json_array_foreach (events, i, event) {
        if (!evidence_says(event, "event", "inject"))
            continue;
        const char *kind = text_at(event, "kind"), *call = text_at(event, "call");
        const char *object = text_at(event, "object"), *offset = text_at(event, "offset");
        g_autofree char *site = g_strjoin("\n", kind, call, object, offset, NULL);
        json_t *injection = json_object_get(sites, site);
        if (!injection) {
            g_autofree char *place =
                *object ? describe_place(object, offset) : g_strdup(text_at(event, "pc"));
            injection =
                json_pack("{ss ss so si}", "kind", kind, "call", call, "place", json_text(place), "count", 0);
            json_object_set_new(sites, site, injection);
            json_array_append(injections, injection);
        }
        json_t *count = json_object_get(injection, "count");
        json_integer_set(count, json_integer_value(count) + 1);
    }
    return injections;
}
