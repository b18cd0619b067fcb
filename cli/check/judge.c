#include "cli/check/judge.h"

#include "cli/check/compare.h"
#include "cli/term.h"

enum { MAX_DIFFERENCES = 10 };

/* The native runs that set the standard, and after them the run that is judged. */
struct hearing {
    const struct trial *runs[COMPARE_MAX_NATIVES + 1];
    size_t natives;
    json_t *differences;
};

/* A text from each of those runs. */
typedef const char *texts[COMPARE_MAX_NATIVES + 1];

static void add_difference(struct hearing *hearing, const char *what, const char *detail)
{
    if (json_array_size(hearing->differences) < MAX_DIFFERENCES)
        json_array_append_new(hearing->differences,
                              json_pack("{so so}", "what", json_text(what), "detail", json_text(detail)));
}

/* A seeded schedule is meant to shuffle threads and to delay timers. */
static void compare(struct hearing *hearing, const char *what, texts versions, bool any_order)
{
    bool seeded = hearing->runs[hearing->natives]->kind == TRIAL_SEEDED;
    struct leniency leniency = {.any_order = any_order || seeded, .any_duration = seeded};
    g_autofree char *detail = compare_text(versions[hearing->natives], versions, hearing->natives, leniency);
    if (detail)
        add_difference(hearing, what, detail);
}

static void compare_streams(struct hearing *hearing)
{
    texts output, errors, listing;
    for (size_t i = 0; i <= hearing->natives; i++) {
        output[i] = hearing->runs[i]->output;
        errors[i] = hearing->runs[i]->errors;
        listing[i] = hearing->runs[i]->written.listing->str;
    }
    compare(hearing, "stdout", output, false);
    compare(hearing, "stderr", errors, false);
    compare(hearing, "the files written", listing, true);
}

/* Says whether every run has the file. */
static bool gather_file(const struct hearing *hearing, const char *name, texts versions)
{
    for (size_t i = 0; i <= hearing->natives; i++) {
        versions[i] = g_hash_table_lookup(hearing->runs[i]->written.contents, name);
        if (!versions[i])
            return false;
    }
    return true;
}

static GList *file_names(const struct trial *trial)
{
    return g_list_sort(g_hash_table_get_keys(trial->written.contents), (GCompareFunc)strcmp);
}

static char *join_files_whose_names_vary(const struct hearing *hearing, const struct trial *trial)
{
    GString *joined = g_string_new(NULL);
    g_autoptr(GList) names = file_names(trial);
    texts unused;
    for (GList *name = names; name; name = name->next)
        if (!gather_file(hearing, name->data, unused))
            g_string_append_printf(joined, "%s\n",
                                   (char *)g_hash_table_lookup(trial->written.contents, name->data));
    return g_string_free(joined, false);
}

static void compare_files(struct hearing *hearing)
{
    texts versions;
    g_autoptr(GList) names = file_names(hearing->runs[0]);
    for (GList *name = names; name; name = name->next) {
        g_autofree char *what = g_strconcat("the file ", name->data, NULL);
        if (gather_file(hearing, name->data, versions))
            compare(hearing, what, versions, false);
    }
    if (json_array_size(hearing->differences) > 0)
        return;
    g_autoptr(GPtrArray) joined = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i <= hearing->natives; i++)
        g_ptr_array_add(joined, join_files_whose_names_vary(hearing, hearing->runs[i]));
    compare(hearing, "the files whose names vary", (const char **)joined->pdata, true);
}

static void choose_natives(struct hearing *hearing, const GPtrArray *natives, const char *ending)
{
    for (guint i = 0; i < natives->len; i++) {
        const struct trial *native = natives->pdata[i];
        if (strcmp(native->ending, ending) == 0)
            hearing->runs[hearing->natives++] = native;
    }
}

static const struct trial *best_native(const GPtrArray *natives)
{
    for (guint i = 0; i < natives->len; i++)
        if (trial_passed(natives->pdata[i]))
            return natives->pdata[i];
    return natives->pdata[0];
}

/* A green run may end in any way that a native run does. A seed is there to find failures, so it is not
 * excused by a native run that happened to fail too. */
json_t *judge_differences(const struct trial *trial, const GPtrArray *natives)
{
    struct hearing hearing = {.differences = json_array()};
    const struct trial *best = best_native(natives);
    if (trial->kind != TRIAL_SEEDED || trial_passed(trial) || !trial_passed(best))
        choose_natives(&hearing, natives, trial->ending);
    if (hearing.natives == 0)
        choose_natives(&hearing, natives, best->ending);
    hearing.runs[hearing.natives] = trial;

    if (strcmp(trial->ending, hearing.runs[0]->ending) != 0) {
        const char *hang = text_at(trial->result, "hang");
        g_autofree char *detail = g_strdup_printf("- %s\n+ %s%s%s\n", hearing.runs[0]->ending, trial->ending,
                                                  *hang ? ": " : "", hang);
        add_difference(&hearing, "how it ended", detail);
    }
    if (trial_is_complete(trial)) {
        compare_streams(&hearing);
        compare_files(&hearing);
    }
    return hearing.differences;
}

static bool wrote_the_same(const struct written *a, const struct written *b)
{
    GHashTableIter files;
    void *name, *text;
    g_hash_table_iter_init(&files, a->contents);
    while (g_hash_table_iter_next(&files, &name, &text))
        if (g_strcmp0(text, g_hash_table_lookup(b->contents, name)) != 0)
            return false;
    return g_string_equal(a->listing, b->listing);
}

json_t *judge_native_variation(const GPtrArray *natives)
{
    static const char *const names[] = {"how it ended", "stdout", "stderr", "the files written"};
    bool varies[G_N_ELEMENTS(names)] = {0};
    const struct trial *first = natives->len > 0 ? natives->pdata[0] : NULL;
    for (guint i = 1; i < natives->len; i++) {
        const struct trial *other = natives->pdata[i];
        varies[0] |= strcmp(first->ending, other->ending) != 0;
        varies[1] |= strcmp(first->output, other->output) != 0;
        varies[2] |= strcmp(first->errors, other->errors) != 0;
        varies[3] |= !wrote_the_same(&first->written, &other->written);
    }
    json_t *list = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (varies[i])
            json_array_append_new(list, json_string(names[i]));
    return list;
}
