/* greenshim doctor: whether a machine, a program or a process can be green, and if not, what to do. */
#include "cli/inspect/doctor.h"

#include "cli/commands.h"
#include "cli/inspect/target.h"
#include "cli/term.h"

static const char doc[] = "Say whether this kernel, libc and sandbox allow green threads at full speed. With "
                          "a BINARY, also whether "
                          "it can run green; it is not run. With a PID, whether that process is green, and "
                          "if not, why and what to do."
                          "\v"
                          "Examples:\n"
                          "  greenshim doctor\n"
                          "  greenshim doctor /usr/sbin/mariadbd\n"
                          "  greenshim doctor $(pidof mariadbd)\n"
                          "\n"
                          "Exit status: 0 if it is or can be green, 1 if not, 2 for a bad command line.";

G_GNUC_PRINTF(1, 0) static void print_safely(const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    g_autofree char *safe = term_text(text);
    puts(safe);
}

bool doctor_say(enum grade grade, const char *format, ...)
{
    static const struct {
        const char *word;
        enum style style;
    } grades[] = {[GRADE_OK] = {"ok", STYLE_GOOD},
                  [GRADE_NOTE] = {"note", STYLE_WARNING},
                  [GRADE_NO] = {"no", STYLE_BAD}};
    term_print(stdout, grades[grade].style, "%-6s", grades[grade].word);
    va_list args;
    va_start(args, format);
    print_safely(format, args);
    va_end(args);
    return grade != GRADE_NO;
}

void doctor_advise(const char *format, ...)
{
    fputs("      ", stdout);
    va_list args;
    va_start(args, format);
    print_safely(format, args);
    va_end(args);
}

void doctor_advise_on(const char *reason)
{
    static const struct {
        const char *mention, *advice;
    } remedies[] = {
        {"START is never", "Unset GREENSHIM_START, and start it again."},
        {"GREENSHIM_", "Correct that setting (see man libgreenshim), and start it again."},
        {"Go program", "Go schedules its own green threads, so there is nothing to gain."},
        {"sanitizer", "Use a build without sanitizers."},
        {"Valgrind", "Run it without Valgrind."},
        {"inherited seccomp", "Loosen the filter (systemd: SystemCallFilter=)."},
        {"seccomp", "GREENSHIM_START=load starts the library before the program installs its filter."},
        {"patched", "Allow it to change its code (systemd: MemoryDenyWriteExecute=no; SELinux: execmod)."},
        {"already has threads", "Put the library in LD_PRELOAD and set GREENSHIM_START=load."},
        {"signal stack", "GREENSHIM_START=load starts the library before any signal handler runs."},
        {"open files", "Raise that limit (ulimit -n; systemd: LimitNOFILE=)."},
        {"no more kernel threads", "Raise that limit (ulimit -u; systemd: TasksMax=)."},
        {"no memory", "Raise ulimit -v or fs.epoll.max_user_watches."},
        {"GS register", "The library needs that register for itself, so this program must stay native."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++) {
        if (strstr(reason, remedies[i].mention)) {
            doctor_advise("%s", remedies[i].advice);
            return;
        }
    }
    doctor_advise("It runs as if nothing were preloaded. Remove that cause, and start it again.");
}

struct request {
    int pid;
    char *binary;
};

static char *find_binary(const struct argp_state *parser, const char *text)
{
    g_autofree char *name = g_strstrip(g_strdup(text));
    char *path = g_find_program_in_path(name);
    if (path)
        return path;
    if (g_file_test(name, G_FILE_TEST_IS_EXECUTABLE) && g_file_test(name, G_FILE_TEST_IS_REGULAR))
        return g_steal_pointer(&name);
    if (g_file_test(name, G_FILE_TEST_EXISTS))
        usage_error(parser, "%s is not an executable file", name);
    usage_error(parser, "'%s' is neither a pid nor a program%s", name, strchr(name, '/') ? "" : " on PATH");
}

static error_t parse_option(int key, char *arg, struct argp_state *parser)
{
    struct request *request = parser->input;
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    if (parser->arg_num)
        usage_error(parser, "one binary or pid at a time: '%s' is a second", arg);
    if (g_regex_match_simple("^\\s*\\d+\\s*$", arg, G_REGEX_RAW, 0))
        return target_parse_pid(key, arg, parser, &request->pid);
    request->binary = find_binary(parser, arg);
    return 0;
}

static int doctor_main(int argc, char **argv)
{
    static const struct argp argp = {.parser = parse_option, .args_doc = "[BINARY | PID]", .doc = doc};
    struct request request = {0};
    argp_parse(&argp, argc, argv, 0, NULL, &request);

    g_autofree char *binary = request.binary;
    bool is_well = request.pid ? doctor_examine_process(request.pid) : doctor_examine_system();
    if (binary)
        is_well &= doctor_examine_binary(binary);
    return is_well ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command doctor_command = {"doctor", "Say whether it can run green, and if not, why",
                                       doctor_main};
