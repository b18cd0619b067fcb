#include "cli/check/sandbox.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/harness/job.h"
#include "cli/preload.h"

#define ADD(words, ...) add_words(words, (const char *const[]){__VA_ARGS__, NULL})

enum { MAX_COPY_MIB = 256, MAX_ATTEMPTS = 5 };

static const double setup_limit = 30;

static void add_words(GStrvBuilder *words, const char *const *more)
{
    while (*more)
        g_strv_builder_add(words, *more++);
}

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

/* Whether the sandbox has a folder of its own in place of the one that holds this path. */
static bool is_hidden(const char *path)
{
    return is_within(path, "/tmp") || is_within(path, "/run") || is_within(path, "/dev");
}

/* A daemon that root starts changes to its own user, which a user namespace would not map. So root gets
 * none, and keeps only such powers as cannot change a mount or reach a device. CAP_SYS_PTRACE is for the
 * task dump, and reaches no further than the sandbox's pids. */
static void add_isolation(GStrvBuilder *words)
{
    static const char *const daemon_powers[] = {"CAP_CHOWN",      "CAP_DAC_OVERRIDE",    "CAP_FOWNER",
                                                "CAP_KILL",       "CAP_SETGID",          "CAP_SETUID",
                                                "CAP_SYS_CHROOT", "CAP_NET_BIND_SERVICE"};
    ADD(words, "--unshare-pid", "--unshare-ipc", "--unshare-net", "--unshare-uts", "--new-session",
        "--die-with-parent", "--cap-drop", "ALL", "--cap-add", "CAP_SYS_PTRACE");
    if (geteuid() != 0)
        ADD(words, "--unshare-user");
    for (size_t i = 0; geteuid() == 0 && i < G_N_ELEMENTS(daemon_powers); i++)
        ADD(words, "--cap-add", daemon_powers[i]);
}

static void add_current_folder(GStrvBuilder *words, const struct sandbox *sandbox)
{
    g_autofree char *work = g_build_filename(sandbox->root, "work", NULL);
    if (sandbox->copies)
        ADD(words, "--bind", sandbox->written, sandbox->folder);
    else
        ADD(words, "--overlay-src", sandbox->folder, "--overlay", sandbox->written, work, sandbox->folder);
}

static bool is_socket(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISSOCK(status.st_mode);
}

/* A read-only mount does not stop a connection to a socket on it, so these have to be covered. */
static char **visible_sockets(const struct sandbox *sandbox)
{
    g_autoptr(GStrvBuilder) sockets = g_strv_builder_new();
    g_autofree char *table = NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_file_get_contents("/proc/net/unix", &table, NULL, NULL);
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        char *name = strstr(line, " /");
        g_autofree char *path = name && g_hash_table_add(seen, name) ? realpath(name + 1, NULL) : NULL;
        if (path && is_socket(path) && !is_hidden(path) && !is_within(path, sandbox->folder))
            g_strv_builder_add(sockets, path);
    }
    return g_strv_builder_end(sockets);
}

static bool all_still_there(char **sockets)
{
    while (*sockets && is_socket(*sockets))
        sockets++;
    return !*sockets;
}

/* Later mounts lie on top of earlier ones. */
static void add_mounts(GStrvBuilder *words, const struct sandbox *sandbox, char **sockets)
{
    bool folder_is_root = strcmp(sandbox->folder, "/") == 0;
    if (folder_is_root)
        add_current_folder(words, sandbox);
    else
        ADD(words, "--ro-bind", "/", "/");
    ADD(words, "--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"); /* or root could write there */
    ADD(words, "--dev", "/dev", "--perms", "1777", "--tmpfs", "/dev/shm");
    ADD(words, "--tmpfs", "/run", "--bind", sandbox->tmp, "/tmp");
    for (guint i = 0; i < sandbox->programs->len; i++)
        ADD(words, "--ro-bind", sandbox->programs->pdata[i], sandbox->programs->pdata[i]);
    if (!folder_is_root)
        add_current_folder(words, sandbox);
    while (*sockets)
        ADD(words, "--ro-bind", "/dev/null", *sockets++);
    ADD(words, "--dir", SANDBOX_HOME, "--ro-bind", preload_own_path(), SANDBOX_GREENSHIM, "--ro-bind",
        sandbox->library, SANDBOX_LIBRARY, "--bind", sandbox->exchange, SANDBOX_EXCHANGE);
}

static bool make_folder(const char *path, mode_t mode)
{
    return mkdir(path, mode) == 0 && chmod(path, mode) == 0;
}

/* bubblewrap would make the folders above a mount point private, and then a daemon that has changed its
 * user could not find its own files. */
static bool make_way_in_tmp(const struct sandbox *sandbox, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    if (!is_within(parent, "/tmp"))
        return true;
    g_autofree char *inside = g_strconcat(sandbox->tmp, parent + strlen("/tmp"), NULL);
    return make_way_in_tmp(sandbox, parent) && (access(inside, F_OK) == 0 || make_folder(inside, 0755));
}

static bool make_folders(const struct sandbox *sandbox)
{
    g_autofree char *work = g_build_filename(sandbox->root, "work", NULL);
    struct stat current;
    remove_tree(sandbox->root);
    return stat(sandbox->folder, &current) == 0 && make_folder(sandbox->root, 0700) &&
           make_folder(work, 0700) && make_folder(sandbox->exchange, 0711) &&
           make_folder(sandbox->tmp, 01777) && make_way_in_tmp(sandbox, sandbox->folder) &&
           make_folder(sandbox->written, (current.st_mode & ALLPERMS) | S_IRWXU) &&
           (geteuid() != 0 || chown(sandbox->written, current.st_uid, current.st_gid) == 0);
}

static bool run_tool(char **argv, char **environment, const char *what, double limit, struct failure *failure)
{
    g_autofree char *log = scratch_path("tool.log");
    struct job_spec spec = {.argv = argv, .environment = environment, .output = log};
    return job_run(&spec, what, limit, failure);
}

static bool run_once(const struct sandbox *sandbox, char **sockets, char *const *command, char **environment,
                     double limit, struct failure *failure)
{
    if (!make_folders(sandbox))
        return fail(failure, NULL, "cannot make the sandbox's folders in %s: %s", sandbox->root,
                    g_strerror(errno));
    char *copy[] = {"cp", "-ax", "--reflink=auto", ".", sandbox->written, NULL};
    if (sandbox->copies && !run_tool(copy, environment, "copying the current folder", setup_limit, failure))
        return false;

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    ADD(words, "bwrap");
    add_isolation(words);
    add_mounts(words, sandbox, sockets);
    ADD(words, "--chdir", sandbox->folder, "--unsetenv", "TMPDIR", "--");
    add_words(words, (const char *const *)command);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    return run_tool(argv, environment, "the sandbox", limit + setup_limit, failure);
}

/* bubblewrap gives up if a socket that it is to cover has just been removed. */
bool sandbox_run(const struct sandbox *sandbox, char *const *command, char **environment, double limit,
                 struct failure *failure)
{
    for (int attempt = 1;; attempt++) {
        g_auto(GStrv) sockets = visible_sockets(sandbox);
        if (run_once(sandbox, sockets, command, environment, limit, failure))
            return true;
        if (attempt == MAX_ATTEMPTS || all_still_there(sockets))
            return false;
        failure_clear(failure);
    }
}

static bool is_small_enough_to_copy(char **environment, struct failure *failure)
{
    if (!run_tool(SHELL_ARGV("du -sxm . 2>/dev/null || true"), environment, "measuring the current folder",
                  setup_limit, failure))
        return false;
    g_autofree char *log = scratch_path("tool.log");
    g_autofree char *size = log_tail(log);
    return atol(size) <= MAX_COPY_MIB ||
           fail(failure, NULL,
                "the current folder cannot be overlaid (that takes bubblewrap 0.11, and no mount below the "
                "folder), and at %ld MiB it is too large to copy for each run; change to a smaller one",
                atol(size));
}

static bool try_out(struct sandbox *sandbox, struct failure *failure)
{
    g_auto(GStrv) environment = preload_remove(g_get_environ());
    char *bare[] = {"bwrap", "--unshare-pid", "--unshare-net", "--ro-bind", "/",
                    "/",     "--proc",        "/proc",         "true",      NULL};
    char *trial[] = {SANDBOX_GREENSHIM, "--version", NULL};
    if (sandbox_run(sandbox, trial, environment, 0, failure))
        return true;
    sandbox->copies = true;
    if (!run_tool(bare, environment, "bubblewrap", setup_limit, failure) ||
        !is_small_enough_to_copy(environment, failure) ||
        !sandbox_run(sandbox, trial, environment, 0, failure))
        return false;
    failure_clear(failure);
    return true;
}

bool sandbox_hides(const struct sandbox *sandbox, const char *name)
{
    g_autofree char *path = g_canonicalize_filename(name, sandbox->folder);
    return is_hidden(path) && !is_within(path, sandbox->folder) && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static void keep_visible(struct sandbox *sandbox, const char *name)
{
    g_autofree char *found = g_find_program_in_path(name);
    if (found && sandbox_hides(sandbox, found))
        g_ptr_array_add(sandbox->programs, g_canonicalize_filename(found, sandbox->folder));
}

bool sandbox_open(struct sandbox *sandbox, const char *library, char *const *programs,
                  struct failure *failure)
{
    *sandbox = (struct sandbox){.folder = getcwd(NULL, 0),
                                .library = g_strdup(library),
                                .programs = g_ptr_array_new(),
                                .root = scratch_path("sandbox"),
                                .written = scratch_path("sandbox/written"),
                                .tmp = scratch_path("sandbox/tmp"),
                                .exchange = scratch_path("sandbox/exchange")};
    if (!sandbox->folder)
        return fail(failure, NULL, "the current folder is gone");
    while (*programs)
        keep_visible(sandbox, *programs++);
    g_autofree char *bwrap = g_find_program_in_path("bwrap");
    if (!bwrap)
        return fail(failure, NULL,
                    "no sandbox can be made: bwrap is missing (Debian and Ubuntu: bubblewrap)");
    if (try_out(sandbox, failure))
        return true;
    failure_prefix(failure, "no sandbox can be made");
    return false;
}
