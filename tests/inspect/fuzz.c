/* fuzz process|core|core-file PID|FILE FIRST_SEED COUNT
 *
 * Runs every reader over a damaged view of a stopped process or of a core, or over a core file that it
 * damages and repairs. Each must give plain text, valid JSON or a reason, in good time, and touch no other
 * process. */
#include <fcntl.h>
#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cli/inspect/proc.h"
#include "cli/inspect/screen.h"
#include "cli/inspect/stats.h"
#include "cli/inspect/survey.h"
#include "cli/inspect/timeline.h"
#include "cli/term.h"
#include "tests/inspect/damage.h"

enum { SECONDS_PER_SEED = 15 };

static uint32_t seed;
static int target_pid;
static unsigned answers, refusals;

static void name_seed(void)
{
    fprintf(stderr, "fuzz: failed at seed %u\n", seed);
}

typeof(g_usleep) __wrap_g_usleep;
typeof(process_vm_writev) __wrap_process_vm_writev;
long __real_ptrace(int request, int tid, void *address, void *data);
typeof(__real_ptrace) __wrap_ptrace;

void __wrap_g_usleep(gulong time G_GNUC_UNUSED)
{
    g_thread_yield();
}

ssize_t __wrap_process_vm_writev(pid_t pid G_GNUC_UNUSED, const struct iovec *ours,
                                 unsigned long our_count G_GNUC_UNUSED,
                                 const struct iovec *theirs G_GNUC_UNUSED,
                                 unsigned long their_count G_GNUC_UNUSED, unsigned long flags G_GNUC_UNUSED)
{
    return (ssize_t)ours->iov_len;
}

long __wrap_ptrace(int request, int tid, void *address, void *data)
{
    g_assert_cmpint(proc_status_number(tid, "Tgid"), ==, target_pid);
    return __real_ptrace(request, tid, address, data);
}

/* A failed assertion and a reader that never ends get a backtrace too. */
const char *__asan_default_options(void)
{
    return "handle_abort=1:hard_rss_limit_mb=2000";
}

static void time_out(int number G_GNUC_UNUSED)
{
    abort();
}

/* What has been printed since the last call. */
static char *take_output(void)
{
    fflush(stdout);
    size_t size = lseek(STDOUT_FILENO, 0, SEEK_CUR);
    char *text = g_malloc0(size + 1);
    g_assert_true(pread(STDOUT_FILENO, text, size, 0) == (ssize_t)size);
    rewind(stdout);
    return text;
}

static void expect_text(void)
{
    g_autofree char *text = take_output();
    g_assert_true(*text && g_utf8_validate(text, -1, NULL));
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        g_assert_true(*at == '\n' || !g_unichar_iscntrl(g_utf8_get_char(at)));
}

static void expect_json(void)
{
    g_autofree char *text = take_output();
    json_auto_t *json = json_loads(text, 0, NULL);
    g_assert_nonnull(json);
}

static bool read_as_dump(struct target *target, char **why)
{
    g_autoptr(Snapshot) snapshot = snapshot_take(target, why);
    if (!snapshot)
        return false;
    struct survey *survey = survey_take(snapshot);
    survey_print_text(survey, UINT_MAX);
    expect_text();
    survey_print_json(survey, true);
    expect_json();
    survey_free(survey);
    return true;
}

static bool read_as_stats(struct target *target, char **why)
{
    struct window window = {0};
    bool is_read = true;
    while (is_read && !window.before.snapshot)
        is_read = window_advance(&window, target, why);
    if (is_read) {
        stats_print_text(&window);
        stats_print_prometheus(&window);
        expect_text();
        stats_print_json(&window);
        expect_json();
    }
    window_clear(&window);
    return is_read;
}

static bool read_as_top(struct target *target, char **why)
{
    struct board board;
    board_init(&board, target);
    board.sort = seed % SORT_KEYS;
    g_string_assign(board.filter, seed % 5 ? "" : "e");
    bool is_read = true;
    while (is_read && !board.window.before.snapshot)
        is_read = board_refresh(&board, why);
    if (is_read) {
        screen_draw(&board);
        g_free(take_output());
    }
    board_clear(&board);
    return is_read;
}

/* In a stopped process, the only new events are those that damage makes old ones look like. */
static bool read_as_trace(struct target *target, char **why)
{
    enum { MOST_EVENTS = 200 };
    struct recording recording;
    bool is_read = recording_make(&recording, target, 0, MOST_EVENTS, &(sig_atomic_t){0}, why);
    if (is_read) {
        timeline_write(stdout, target, &recording);
        expect_json();
    }
    recording_clear(&recording);
    return is_read;
}

static void judge(bool is_read, char **why)
{
    g_assert_true(is_read ? !*why : *why && **why);
    g_clear_pointer(why, g_free);
    ++*(is_read ? &answers : &refusals);
}

static void fuzz_reads(struct target *target)
{
    bool (*const readers[])(struct target *, char **) = {read_as_dump, read_as_stats, read_as_top,
                                                         read_as_trace};
    char *why = NULL;
    damage_reads(seed);
    for (size_t i = 0; i < (target->core ? 1 : G_N_ELEMENTS(readers)); i++)
        judge(readers[i](target, &why), &why);
}

static void fuzz_core_file(const char *path)
{
    int fd = open(path, O_RDWR);
    damage_core_file(fd, seed);
    char *why = NULL;
    struct target *target = target_open_core(path, &why);
    judge(target && read_as_dump(target, &why), &why);
    g_clear_pointer(&target, target_close);
    repair_core_file(fd);
    close(fd);
}

int main(int argc, char **argv)
{
    g_assert_cmpint(argc, ==, 5);
    bool is_live = strcmp(argv[1], "process") == 0, is_file = strcmp(argv[1], "core-file") == 0;
    target_pid = is_live ? (int)strtol(argv[2], NULL, 10) : 0;
    char *why = NULL;
    g_autoptr(Target) target =
        is_live ? target_open_process(target_pid, &why) : target_open_core(argv[2], &why);
    g_assert_cmpstr(why, ==, NULL);

    dup2(memfd_create("output", 0), STDOUT_FILENO);
    g_setenv("TERM", "xterm", true);
    g_assert_true(screen_open());
    __sanitizer_set_death_callback(name_seed);
    signal(SIGALRM, time_out);
    seed = strtoul(argv[3], NULL, 10);
    for (long left = strtol(argv[4], NULL, 10); left > 0; left--, seed++) {
        alarm(SECONDS_PER_SEED);
        g_free(take_output());
        if (is_file)
            fuzz_core_file(argv[2]);
        else
            fuzz_reads(target);
    }
    screen_close();
    fprintf(stderr, "%u answers, %u refusals\n", answers, refusals);
    return EXIT_SUCCESS;
}
