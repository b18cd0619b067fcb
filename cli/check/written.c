#include "cli/check/written.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_TEXT_FILE = 1 << 20 };

void written_init(struct written *written)
{
    written->listing = g_string_new(NULL);
    written->contents = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void written_clear(struct written *written)
{
    g_string_free(written->listing, true);
    g_hash_table_unref(written->contents);
}

static bool is_ignored(const char *text, const GPtrArray *ignored)
{
    for (guint i = 0; i < ignored->len; i++)
        if (g_regex_match(ignored->pdata[i], text, 0, NULL))
            return true;
    return false;
}

/* A program that prints its environment shows how it was made green, which is no difference. */
static bool is_own_setting(const char *line)
{
    return g_str_has_prefix(line, "GREENSHIM_") || g_str_has_prefix(line, "LD_PRELOAD=");
}

static char *without_ignored_lines(const char *text, size_t size, const GPtrArray *ignored)
{
    GString *kept = g_string_sized_new(size);
    for (const char *line = text, *end = text + size, *next; line < end; line = next) {
        const char *feed = memchr(line, '\n', end - line);
        next = feed ? feed + 1 : end;
        g_autofree char *bare = g_strndup(line, (feed ? feed : end) - line);
        if (!is_own_setting(bare) && !is_ignored(bare, ignored))
            g_string_append_len(kept, line, next - line);
    }
    return g_string_free(kept, false);
}

/* Random bytes soon include a control character that no terminal or log has a use for. */
static bool is_text(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if ((guchar)bytes[i] < '\a' || (bytes[i] > '\x0f' && bytes[i] < '\x1b'))
            return false;
    return true;
}

char *written_text(const char *path, size_t limit, const GPtrArray *ignored)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return g_strdup("");
    chmod(path, S_IRUSR);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    if (!file)
        return g_strdup_printf("(%ld bytes that cannot be read)\n", (long)status.st_size);
    const char *bytes = g_mapped_file_get_contents(file);
    size_t size = g_mapped_file_get_length(file);
    if (size <= limit && is_text(bytes, size))
        return without_ignored_lines(bytes, size, ignored);
    g_autofree char *sum = g_compute_checksum_for_data(G_CHECKSUM_MD5, (const guchar *)bytes, size);
    return g_strdup_printf("(%zu bytes with the checksum %s)\n", size, sum);
}

static char *describe(const char *path, const struct stat *status)
{
    if (S_ISLNK(status->st_mode)) {
        g_autofree char *target = g_file_read_link(path, NULL);
        return g_strconcat("link to ", target, NULL);
    }
    if (S_ISCHR(status->st_mode) && status->st_rdev == 0) /* an overlay's whiteout */
        return g_strdup("deleted");
    const char *kind = S_ISDIR(status->st_mode)   ? "folder"
                       : S_ISREG(status->st_mode) ? "file"
                                                  : "special file";
    return g_strdup_printf("%s, mode %o", kind, status->st_mode & ALLPERMS);
}

static void add_entry(struct written *written, const char *path, const char *name, const GPtrArray *ignored)
{
    struct stat status;
    if (is_ignored(name, ignored) || lstat(path, &status) != 0)
        return;
    g_autofree char *description = describe(path, &status);
    g_string_append_printf(written->listing, "%s: %s\n", name, description);
    if (S_ISREG(status.st_mode))
        g_hash_table_insert(written->contents, g_strdup(name), written_text(path, MAX_TEXT_FILE, ignored));
    if (S_ISDIR(status.st_mode)) {
        g_autofree char *prefix = g_strconcat(name, "/", NULL);
        written_add_tree(written, path, prefix, ignored);
    }
}

void written_add_tree(struct written *written, const char *folder, const char *prefix,
                      const GPtrArray *ignored)
{
    struct dirent **entries;
    chmod(folder, S_IRWXU);
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        g_autofree struct dirent *entry = entries[i];
        g_autofree char *path = g_build_filename(folder, entry->d_name, NULL);
        g_autofree char *name = g_strconcat(prefix, entry->d_name, NULL);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            add_entry(written, path, name, ignored);
    }
    if (count >= 0)
        free(entries);
}
