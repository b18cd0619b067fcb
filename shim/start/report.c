#include "shim/start/report.h"

#include "shim/io/hidden.h"
#include "shim/start/settings.h"
#include "shim/start/start.h"
#include "shim/thread.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_COMMAND_BYTES = 100 };

static struct {
    char command[MOST_COMMAND_BYTES];
    int fd; /* or 0: it is never put so low */
    dev_t device;
    ino_t inode;
    int started_pid, exited_pid;
    uint8_t started_mode;
    bool is_silent;
} report;

#define SECOND_COLUMN(first, second, ...) second,
static const char *const mode_names[] = {MODES(SECOND_COLUMN)};
static const char *const bind_reason_names[] = {BIND_REASONS(SECOND_COLUMN)};

void report_init(const char *command)
{
    for (const char *at = command; *at; at++)
        if (*at == '/')
            command = at + 1;
    struct text text = TEXT_IN(report.command);
    text_add(&text, command);
}

static bool is_wanted(void)
{
    return settings.report[0] && !report.is_silent;
}

static bool has_file(void)
{
    return is_wanted() && !text_equal(settings.report, "-");
}

static long open_file(void)
{
    return sys(openat, AT_FDCWD, settings.report, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
}

/* Nothing keeps a program that is not green from closing the fd and reusing its number. */
static bool is_held(void)
{
    struct stat status = {0};
    return report.fd && sys(fstat, report.fd, &status) == 0 && status.st_dev == report.device &&
           status.st_ino == report.inode;
}

static void renumber(int from, int to)
{
    (void)from;
    store_relaxed(&report.fd, to);
}

void report_hide_file(void)
{
    if (!has_file())
        return;
    struct stat status = {0};
    int fd = hidden_adopt(is_held() ? report.fd : open_file(), renumber);
    report.fd = fd > 0 && sys(fstat, fd, &status) == 0 ? fd : 0;
    report.device = status.st_dev;
    report.inode = status.st_ino;
}

void report_hold_file(void)
{
    /* A vfork child cannot be told from a forked one here, and it is harmless: is_held checks the number. */
    if (!has_file() || is_held())
        return;
    hidden_init();
    report_hide_file();
    hidden_disown(report.fd);
}

void report_unhide_file(void)
{
    if (report.fd && is_wanted() && sys(faccessat2, AT_FDCWD, settings.report, W_OK, AT_EACCESS))
        hidden_disown(report.fd);
    else
        report.fd = 0;
}

void report_silence(void)
{
    report.is_silent = true;
}

/* The length of the UTF-8 sequence at `at`, or 0 if it is not a valid one. */
static size_t sequence_length(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *at < 0x80 ? 1 : __builtin_clz(~((unsigned)*at << 24));
    if (length == 1 || length >= COUNT_OF(least))
        return *at < 0x80;
    uint32_t point = *at & 0x7f >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (at[i] & 0x3f);
    }
    return point >= least[length] && point <= 0x10ffff && (point < 0xd800 || point > 0xdfff) ? length : 0;
}

static void add_string(struct text *line, const char *string)
{
    text_add(line, "\"");
    for (size_t length; *string; string += GREATER(length, 1U)) {
        unsigned char c = *string;
        length = sequence_length((const unsigned char *)string);
        if (!length) {
            text_add(line, "\\ufffd");
        } else if (c < ' ' || c == '"' || c == '\\' || c == 0x7f) {
            text_add(line, c < 0x10 ? "\\u000" : "\\u00");
            text_add_number(line, c, 16);
        } else {
            text_add_bytes(line, string, length);
        }
    }
    text_add(line, "\"");
}

static void add_name(struct text *line, const char *name)
{
    if (line->start[line->length - 1] != '{')
        text_add(line, ",");
    add_string(line, name);
    text_add(line, ":");
}

void report_add_text(struct text *line, const char *name, const char *value)
{
    add_name(line, name);
    add_string(line, value);
}

void report_add_number(struct text *line, const char *name, uint64_t value)
{
    add_name(line, name);
    text_add_number(line, value, 10);
}

void report_begin(struct text *line, const char *event)
{
    text_add(line, "{");
    report_add_text(line, "event", event);
    report_add_number(line, "pid", sys(getpid));
    report_add_text(line, "command", report.command);
}

/* One write, so that the lines of several processes never mix. */
void report_end(struct text *line)
{
    text_add(line, "}\n");
    if (!is_wanted())
        return;
    bool must_open = has_file() && !is_held();
    long fd = must_open ? open_file() : has_file() ? report.fd : STDERR_FILENO;
    sys(write, fd, line->start, line->length);
    if (must_open && fd >= 0)
        sys(close, fd);
}

static void add_mode(struct text *line, enum mode mode)
{
    report_add_text(line, "mode", mode_names[mode]);
    if (mode == MODE_NATIVE)
        report_add_text(line, "reason", state.reason);
}

void report_start(void)
{
    static char buffer[REPORT_LINE_BYTES];
    int pid = is_wanted() ? (int)sys(getpid) : 0;
    if (!pid || (report.started_pid == pid && report.started_mode == state.mode))
        return;
    report.started_pid = pid;
    report.started_mode = state.mode;
    struct text line = TEXT_IN(buffer);
    report_begin(&line, "start");
    add_mode(&line, state.mode);
    report_end(&line);
}

static void add_counts(struct text *line, const struct state *of)
{
    struct counters sum = of->earlier;
    if (of->mode == MODE_GREEN)
        runtime_sum_counters(&sum);
    report_add_number(line, "tasks", sum.spawns + of->was_green);
    report_add_number(line, "peak_kernel_threads",
                      GREATER(GREATER(of->most_kernel_threads, 1U), runtime.pool.most_living));
    report_add_number(line, "bound_tasks", of->bound_tasks);
    add_name(line, "bound_reasons");
    text_add(line, "{");
    for (int reason = 0; reason < BIND_REASON_COUNT; reason++)
        if (of->bound_by_reason[reason])
            report_add_number(line, bind_reason_names[reason], of->bound_by_reason[reason]);
    text_add(line, "}");
    report_add_number(line, "parks", sum.parks);
    report_add_number(line, "steals", sum.steals);
    report_add_number(line, "traps", sum.traps);
    report_add_number(line, "handoffs", sum.handoffs);
    report_add_number(line, "retakes", sum.retakes);
}

void report_exit(void)
{
    static struct state never_green;
    int pid = is_wanted() ? (int)sys(getpid) : 0;
    if (!pid || exchange(&report.exited_pid, pid) == pid)
        return;
    const struct state *own = state.pid == pid ? &state : &never_green; /* or forked while dormant */
    char buffer[REPORT_LINE_BYTES];
    struct text line = TEXT_IN(buffer);
    report_begin(&line, "exit");
    add_mode(&line, state.mode == MODE_DORMANT && own->was_green ? MODE_GREEN : state.mode);
    add_counts(&line, own);
    report_end(&line);
}
