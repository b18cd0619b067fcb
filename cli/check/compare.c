/* Lines are matched in two passes. Each pass cuts every line into fields and a shape, which is what lies
 * between them. Among the lines of one shape, a field whose values differ between native runs is blanked,
 * and what remains is the line's key. A key that occurs equally often in all native runs is settled: the
 * text must have it just as often. The other lines go on.
 *
 * In the first pass only words that look like numbers are fields, which deals with times, pids and
 * addresses. In the second every word is, which deals with random names. What is left after that already
 * varies natively: it is accepted if a native run has its key, or if every native run has as many lines
 * that are like no other's. */
#include "cli/check/compare.h"

#include <string.h>

#define DURATION "[0-9]+(\\.[0-9]+)? *(ns|us|µs|ms|s|secs?|(milli|micro|nano)?seconds?)\\b"
#define FIELD_MARK '\001'

enum { MAX_SHOWN_LINES = 6, MAX_SHOWN_BYTES = 200, SHORTEST_HEX_WORD = 4 };

typedef guintptr run_set; /* a bit for each native run */

struct shape {
    run_set runs;
    char **first_fields; /* of its first line */
    bool blank[];        /* for each field */
};

struct key {
    run_set runs;
    int surplus;  /* lines in the first native run less those in the text */
    int counts[]; /* for each native run */
};

struct line {
    char *text; /* with its line feed */
    size_t run; /* the text comes after the natives */
    char **fields;
    struct shape *shape;
    struct key *key;
    bool settled;
};

struct comparison {
    size_t natives;
    GPtrArray *lines;  /* of all runs, in order */
    GPtrArray *open;   /* those not settled */
    GPtrArray *memory; /* for g_free */
};

#define for_each_line(line, array)                                                                           \
    for (struct line **at = (struct line **)(array)->pdata, *line;                                           \
         at != (struct line **)(array)->pdata + (array)->len && (line = *at); at++)

static void *keep(struct comparison *comparison, void *memory)
{
    g_ptr_array_add(comparison->memory, memory);
    return memory;
}

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static run_set run_of(const struct comparison *comparison, const struct line *line)
{
    return line->run < comparison->natives ? (run_set)1 << line->run : 0;
}

static void add_lines(struct comparison *comparison, const char *text, size_t run)
{
    for (const char *next; *text; text = next) {
        next = strchrnul(text, '\n');
        next += *next != '\0';
        struct line *line = keep(comparison, g_new0(struct line, 1));
        *line = (struct line){.text = keep(comparison, g_strndup(text, next - text)), .run = run};
        g_ptr_array_add(comparison->lines, line);
        g_ptr_array_add(comparison->open, line);
    }
}

/* A word takes in its sign and its decimal point. */
static size_t word_length(const char *text)
{
    size_t n = text[0] == '-' && g_ascii_isdigit(text[1]);
    while (g_ascii_isalnum(text[n]) || text[n] == '_' || (guchar)text[n] >= 0x80 ||
           (n > 0 && text[n] == '.' && g_ascii_isdigit(text[n - 1]) && g_ascii_isdigit(text[n + 1])))
        n++;
    return n;
}

static bool looks_like_number(const char *word, size_t length)
{
    bool hex = length >= SHORTEST_HEX_WORD;
    for (size_t i = 0; i < length; i++) {
        if (g_ascii_isdigit(word[i]))
            return true;
        hex = hex && g_ascii_isxdigit(word[i]);
    }
    return hex;
}

/* Sets the line's fields and returns its shape. A field includes the spaces that pad it. */
static char *cut(struct comparison *comparison, struct line *line, bool every_word)
{
    GString *shape = g_string_new(NULL);
    GPtrArray *fields = g_ptr_array_new();
    for (const char *at = line->text; *at;) {
        size_t padding = strspn(at, " "), length = word_length(at + padding);
        size_t piece = MAX(padding + length, 1);
        if (length > 0 && (every_word || looks_like_number(at + padding, length))) {
            g_ptr_array_add(fields, keep(comparison, g_strndup(at, piece)));
            g_string_append_c(shape, FIELD_MARK);
        } else {
            g_string_append_len(shape, at, (gssize)piece);
        }
        at += piece;
    }
    g_string_append_printf(shape, "%c%u", FIELD_MARK, fields->len); /* the line itself may hold marks */
    g_ptr_array_add(fields, NULL);
    line->fields = keep(comparison, g_ptr_array_free(fields, false));
    return g_string_free(shape, false);
}

static void find_shapes(struct comparison *comparison, bool every_word)
{
    g_autoptr(GHashTable) shapes = new_table();
    for_each_line (line, comparison->open) {
        g_autofree char *name = cut(comparison, line, every_word);
        line->shape = g_hash_table_lookup(shapes, name);
        if (!line->shape) {
            line->shape = keep(comparison, g_malloc0(sizeof(struct shape) + g_strv_length(line->fields)));
            line->shape->first_fields = line->fields;
            g_hash_table_insert(shapes, g_steal_pointer(&name), line->shape);
        }
        line->shape->runs |= run_of(comparison, line);
    }
}

static char *value_name(const struct line *line, size_t field)
{
    return g_strdup_printf("%p %zu %s", (void *)line->shape, field, line->fields[field]);
}

static void blank_fields_that_vary(struct comparison *comparison)
{
    g_autoptr(GHashTable) runs_with_value = new_table();
    for_each_line (line, comparison->open) {
        for (size_t i = 0; line->fields[i]; i++) {
            char *name = value_name(line, i);
            run_set runs = (run_set)g_hash_table_lookup(runs_with_value, name) | run_of(comparison, line);
            g_hash_table_insert(runs_with_value, name, (void *)runs);
        }
    }
    for_each_line (line, comparison->open) {
        for (size_t i = 0; run_of(comparison, line) && line->fields[i]; i++) {
            g_autofree char *name = value_name(line, i);
            if ((run_set)g_hash_table_lookup(runs_with_value, name) != line->shape->runs)
                line->shape->blank[i] = true;
        }
    }
}

static char *key_name(const struct line *line)
{
    GString *name = g_string_new(NULL);
    g_string_printf(name, "%p", (void *)line->shape);
    for (size_t i = 0; line->fields[i]; i++)
        g_string_append_printf(name, "\n%s", line->shape->blank[i] ? "" : line->fields[i]);
    return g_string_free(name, false);
}

static void find_keys(struct comparison *comparison)
{
    g_autoptr(GHashTable) keys = new_table();
    for_each_line (line, comparison->open) {
        g_autofree char *name = key_name(line);
        line->key = g_hash_table_lookup(keys, name);
        if (!line->key) {
            line->key = keep(comparison, g_malloc0(sizeof(struct key) + comparison->natives * sizeof(int)));
            g_hash_table_insert(keys, g_steal_pointer(&name), line->key);
        }
        line->key->runs |= run_of(comparison, line);
        if (line->run < comparison->natives)
            line->key->counts[line->run]++;
        line->key->surplus += (line->run == 0) - (line->run == comparison->natives);
    }
}

/* In "worker 1 took job 7" each field has the same values in every run, but they pair up differently.
 * Then all the fields are blanked but those that have just one value. */
static void blank_fields_that_pair_differently(struct comparison *comparison)
{
    g_autoptr(GHashTable) shapes = g_hash_table_new(NULL, NULL);
    for_each_line (line, comparison->open)
        if (run_of(comparison, line) && line->key->runs != line->shape->runs)
            g_hash_table_add(shapes, line->shape);
    for_each_line (line, comparison->open) {
        if (!run_of(comparison, line) || !g_hash_table_contains(shapes, line->shape))
            continue;
        for (size_t i = 0; line->fields[i]; i++)
            line->shape->blank[i] |= strcmp(line->fields[i], line->shape->first_fields[i]) != 0;
    }
}

static bool is_settled(const struct comparison *comparison, const struct key *key)
{
    for (size_t run = 0; run < comparison->natives; run++)
        if (key->counts[run] == 0 || key->counts[run] != key->counts[0])
            return false;
    return true;
}

static void run_pass(struct comparison *comparison, bool every_word)
{
    find_shapes(comparison, every_word);
    blank_fields_that_vary(comparison);
    find_keys(comparison);
    blank_fields_that_pair_differently(comparison);
    find_keys(comparison);
    g_autoptr(GPtrArray) tried = comparison->open;
    comparison->open = g_ptr_array_new();
    for_each_line (line, tried) {
        line->settled = is_settled(comparison, line->key);
        if (!line->settled)
            g_ptr_array_add(comparison->open, line);
    }
}

/* How many lines the text may have that are like no native one. */
static int strays_allowed(const struct comparison *comparison)
{
    int counts[COMPARE_MAX_NATIVES] = {0}, most = 0;
    for_each_line (line, comparison->open)
        if (run_of(comparison, line) && line->key->runs == run_of(comparison, line))
            counts[line->run]++;
    for (size_t run = 0; run < comparison->natives; run++) {
        if (counts[run] == 0)
            return 0;
        most = MAX(most, counts[run]);
    }
    return 2 * most;
}

static void show(GString *out, char sign, const struct line *line)
{
    int length = (int)strcspn(line->text, "\n");
    const char *remark = length > MAX_SHOWN_BYTES ? " [...]" : line->text[length] ? "" : " [no line feed]";
    g_string_append_printf(out, "%c %.*s%s\n", sign, MIN(length, MAX_SHOWN_BYTES), line->text, remark);
}

static void show_some(GString *out, char sign, const GPtrArray *lines)
{
    for (guint i = 0; i < MIN(lines->len, MAX_SHOWN_LINES); i++)
        show(out, sign, lines->pdata[i]);
    if (lines->len > MAX_SHOWN_LINES)
        g_string_append_printf(out, "%c [and %u more lines]\n", sign, lines->len - MAX_SHOWN_LINES);
}

/* A key that every native run has, though not equally often, and that the text lacks. */
static bool is_lacking(const struct comparison *comparison, const struct key *key)
{
    return __builtin_popcountl(key->runs) == (int)comparison->natives && key->surplus == key->counts[0];
}

static void show_unmatched(GString *out, struct comparison *comparison)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    g_autoptr(GPtrArray) extra = g_ptr_array_new();
    int strays = strays_allowed(comparison);
    for_each_line (line, comparison->lines) {
        struct key *key = line->key;
        if (line->run == 0 && (line->settled ? key->surplus > 0 : is_lacking(comparison, key))) {
            key->surplus--;
            g_ptr_array_add(missing, line);
        } else if (line->run == comparison->natives &&
                   (line->settled ? key->surplus < 0 : !key->runs && --strays < 0)) {
            key->surplus++;
            g_ptr_array_add(extra, line);
        }
    }
    show_some(out, '-', missing);
    show_some(out, '+', extra);
}

/* Every run has the same number of settled lines by now, so they line up in blocks. */
static void show_disorder(GString *out, const struct comparison *comparison)
{
    g_autoptr(GPtrArray) settled = g_ptr_array_new();
    for_each_line (line, comparison->lines)
        if (line->settled)
            g_ptr_array_add(settled, line);
    size_t each = settled->len / (comparison->natives + 1);
    for (size_t i = each; i < settled->len; i++) {
        const struct line *line = settled->pdata[i], *expected = settled->pdata[i % each];
        if (line->key == expected->key)
            continue;
        if (line->run == comparison->natives) {
            g_string_append(out, "The lines come in another order. The first that is out of place:\n");
            show(out, '-', expected);
            show(out, '+', line);
        }
        return;
    }
}

static void add_run(struct comparison *comparison, const char *text, size_t run, const GRegex *duration)
{
    g_autofree char *timeless =
        duration ? g_regex_replace_literal(duration, text, -1, 0, "(time)", 0, NULL) : NULL;
    add_lines(comparison, timeless ? timeless : text, run);
}

char *compare_text(const char *text, const char *const *natives, size_t count, struct leniency leniency)
{
    g_assert(count > 0 && count <= COMPARE_MAX_NATIVES);
    for (size_t run = 0; run < count; run++)
        if (strcmp(text, natives[run]) == 0)
            return NULL;

    struct comparison comparison = {count, g_ptr_array_new(), g_ptr_array_new(),
                                    g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GRegex) duration = leniency.any_duration ? g_regex_new(DURATION, G_REGEX_RAW, 0, NULL) : NULL;
    for (size_t run = 0; run <= count; run++)
        add_run(&comparison, run < count ? natives[run] : text, run, duration);
    run_pass(&comparison, false);
    run_pass(&comparison, true);

    GString *out = g_string_new(NULL);
    show_unmatched(out, &comparison);
    if (out->len == 0 && !leniency.any_order)
        show_disorder(out, &comparison);
    g_ptr_array_unref(comparison.lines);
    g_ptr_array_unref(comparison.open);
    g_ptr_array_unref(comparison.memory);
    return g_string_free(out, out->len == 0);
}
