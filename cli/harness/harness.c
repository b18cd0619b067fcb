#include "cli/harness/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/harness/report.h"
#include "cli/term.h"

enum { TAIL_LINES = 15, TAIL_BYTES = 4096 };

static volatile sig_atomic_t caught_signal;
static char *scratch;
static bool scratch_is_ours;

static void note_signal(int number)
{
    caught_signal = number;
}

void harness_catch_signals(void)
{
    signal(SIGINT, note_signal);
    signal(SIGTERM, note_signal);
    if (signal(SIGHUP, note_signal) == SIG_IGN) /* under nohup */
        signal(SIGHUP, SIG_IGN);
}

bool harness_interrupted(void)
{
    return caught_signal != 0;
}

static void remove_scratch(void)
{
    if (scratch_is_ours)
        remove_tree(scratch);
    scratch_is_ours = false;
}

int harness_finish(int status)
{
    remove_scratch();
    if (caught_signal) {
        fflush(stdout);
        signal(caught_signal, SIG_DFL);
        raise(caught_signal);
    }
    return status;
}

double harness_now(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

static void make_scratch(void)
{
    g_autofree char *parent = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    scratch = g_build_filename(parent, "greenshim-XXXXXX", NULL);
    if (!g_mkdtemp(scratch) || chmod(scratch, 0711) != 0)
        die(EXIT_USAGE, "cannot make a folder in %s: %s", parent, g_strerror(errno));
    scratch_is_ours = true;
    atexit(remove_scratch);
}

char *scratch_path(const char *name)
{
    if (!scratch)
        make_scratch();
    return g_build_filename(scratch, name, NULL);
}

void scratch_adopt(const char *folder)
{
    scratch = g_strdup(folder);
}

void remove_tree(const char *path)
{
    if (unlink(path) == 0 || errno != EISDIR)
        return;
    chmod(path, S_IRWXU);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        remove_tree(child);
    }
    rmdir(path);
}

GString *read_file_end(const char *path, size_t limit)
{
    GString *contents = g_string_new(NULL);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return contents;
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        size_t size = MIN((size_t)status.st_size, limit);
        g_string_set_size(contents, size);
        ssize_t got = pread(fd, contents->str, size, status.st_size - (off_t)size);
        g_string_truncate(contents, MAX(got, 0));
    }
    close(fd);
    return contents;
}

char *log_tail(const char *path)
{
    g_autoptr(GString) end = read_file_end(path, TAIL_BYTES);
    g_autofree char *text = g_strchomp(g_utf8_make_valid(end->str, (gssize)end->len));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    return g_strjoinv("\n", lines + MAX((int)g_strv_length(lines) - TAIL_LINES, 0));
}

bool fail(struct failure *failure, const char *log_path, const char *format, ...)
{
    failure_clear(failure);
    if (harness_interrupted()) {
        failure->cause = g_strdup("interrupted");
        return false;
    }
    va_list args;
    va_start(args, format);
    failure->cause = g_strdup_vprintf(format, args);
    va_end(args);
    failure->log = log_path ? log_tail(log_path) : NULL;
    return false;
}

void failure_prefix(struct failure *failure, const char *context)
{
    g_autofree char *cause = failure->cause;
    failure->cause = g_strdup_printf("%s: %s", context, cause);
}

void failure_clear(struct failure *failure)
{
    g_clear_pointer(&failure->cause, g_free);
    g_clear_pointer(&failure->log, g_free);
}

void failure_print(const struct failure *failure)
{
    complain("%s", failure->cause);
    if (!failure->log)
        return;
    fputs(*failure->log ? "The last lines of its output:\n" : "It printed nothing.\n", stderr);
    report_print_quoted(stderr, "  | ", failure->log);
}

json_t *failure_json(const struct failure *failure)
{
    if (!failure->cause)
        return json_null();
    return json_pack("{so so}", "cause", json_text(failure->cause), "log", json_text(failure->log));
}
