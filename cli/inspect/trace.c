/* greenshim trace: a few seconds of scheduling, for Perfetto. */
#include "cli/args.h"
#include "cli/commands.h"
#include "cli/inspect/quit.h"
#include "cli/inspect/timeline.h"
#include "cli/inspect/words.h"
#include "cli/term.h"

#define DEFAULT_SECONDS 3
#define DEFAULT_EVENTS 250000

static const char doc[] =
    "Record a green process's scheduling: each run, each park with its reason, who woke whom, steals and "
    "hand-offs. Perfetto (ui.perfetto.dev) opens the file. Ctrl-C ends the recording early and still writes "
    "it."
    "\v"
    "Examples:\n"
    "  greenshim trace $(pidof mariadbd) -o trace.json\n"
    "  greenshim trace 1234 --duration 500ms -o - | gzip >trace.json.gz";

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Where to write the trace; - is stdout", 0},
    {"duration", 'd', "TIME", 0, "How long to record (default: " G_STRINGIFY(DEFAULT_SECONDS) "s)", 0},
    {"max-events", 'n', "N", 0, "End early after N events (default: " G_STRINGIFY(DEFAULT_EVENTS) ")", 0},
    {0},
};

struct request {
    int pid;
    const char *output;
    double seconds;
    size_t most_events;
};

static error_t parse_option(int key, char *arg, struct argp_state *parser)
{
    enum { MOST_EVENTS = 50000000 };
    struct request *request = parser->input;
    switch (key) {
    case 'o':
        request->output = arg;
        return 0;
    case 'd':
        request->seconds = args_seconds(parser, "--duration", arg);
        return 0;
    case 'n':
        request->most_events = args_number(parser, "--max-events", arg, 1, MOST_EVENTS);
        return 0;
    case ARGP_KEY_END:
        if (!request->output)
            usage_error(parser, "where to? Give a file, as in -o trace.json");
        return 0;
    default:
        return target_parse_pid(key, arg, parser, &request->pid);
    }
}

static void summarize(const struct recording *recording, const char *output)
{
    if (recording->cut_short)
        complain("ended early: %s", recording->cut_short);
    complain("%s in %s%s, %zu dropped; written to %s", count_text(recording->events->len, "event").text,
             duration_text(time_until(recording->end, recording->start)).text,
             recording->is_full ? " (the limit of --max-events)" : "", (size_t)recording->dropped, output);
}

static int trace_main(int argc, char **argv)
{
    static const struct argp argp = {
        .options = options, .parser = parse_option, .args_doc = "PID -o FILE", .doc = doc};
    struct request request = {.seconds = DEFAULT_SECONDS, .most_events = DEFAULT_EVENTS};
    argp_parse(&argp, argc, argv, 0, NULL, &request);

    g_autofree char *why = NULL;
    g_autoptr(Target) target = target_open_process(request.pid, &why);
    if (!target || !target_read_green_state(target, &(struct state){0}, &why))
        die(EXIT_FAILURE, "%s", why);
    bool to_stdout = strcmp(request.output, "-") == 0;
    const char *output = to_stdout ? "stdout" : request.output;
    if (!to_stdout && !freopen(output, "we", stdout))
        die(EXIT_FAILURE, "cannot write %s: %s", output, g_strerror(errno));

    quit_catch_signals();
    struct recording recording;
    if (!recording_make(&recording, target, (uint64_t)(request.seconds * SECOND), request.most_events,
                        &quit_signal, &why))
        die(EXIT_FAILURE, "%s", why);
    timeline_write(stdout, target, &recording);
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_FAILURE, "cannot write %s: %s", output, g_strerror(errno));
    summarize(&recording, output);
    recording_clear(&recording);
    return EXIT_SUCCESS;
}

const struct command trace_command = {"trace", "Record scheduling, for Perfetto", trace_main};
