/* The list of cases, the checks and main. */
#include "tests/behaviour/check.h"

enum { MOST_CASES = 1024, EXIT_USAGE = 2, EXIT_SKIP = 77 };

static struct test_case {
    const char *name;
    void (*body)(void);
    int flags;
    const void *parameter;
} cases[MOST_CASES];
static int case_count;
const void *case_parameter;

void add_case(const char *name, void (*body)(void), int flags, const void *parameter)
{
    CHECK(case_count < MOST_CASES);
    cases[case_count++] = (struct test_case){name, body, flags, parameter};
}

static const char *error_name(int error)
{
    return error != 0 && strerrorname_np(error) ? strerrorname_np(error) : "0";
}

/* Avoids stdio's locks and dprintf's stack, since a check may fail in a handler or on a tiny stack. */
void check_failed(const char *file, int line, const char *text, long got, const char *expected)
{
    static char message[512];
    snprintf(message, sizeof message, "%s:%d: %s gave %ld (errno %s), expected %s\n", basename(file), line,
             text, got, error_name(errno), expected);
    syscall(SYS_write, STDERR_FILENO, message, strlen(message));
    _exit(EXIT_FAILURE);
}

void check_equal(long got, long expected, const char *text, const char *file, int line)
{
    if (got == expected)
        return;
    char number[24];
    snprintf(number, sizeof number, "%ld", expected);
    check_failed(file, line, text, got, number);
}

int check_ok(long got, const char *text, const char *file, int line)
{
    if (got < 0)
        check_failed(file, line, text, got, "success");
    return (int)got;
}

void check_fails(long got, int error, const char *text, const char *file, int line)
{
    if (got != -1 || errno != error)
        check_failed(file, line, text, got, error_name(error));
}

void require(bool present, const char *what)
{
    if (present)
        return;
    fprintf(stderr, "needs %s\n", what);
    _exit(EXIT_SKIP);
}

static void list_cases(void)
{
    for (int i = 0; i < case_count; i++)
        if (!(cases[i].flags & UNLISTED))
            printf("%s%s\n", cases[i].name, cases[i].flags & MAY_BIND ? " may-bind" : "");
}

static void run_case(const struct test_case *chosen)
{
    case_parameter = chosen->parameter;
    if (chosen->flags & ON_MAIN)
        chosen->body();
    else
        run_thread(chosen->body);
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        list_cases();
        return EXIT_SUCCESS;
    }
    for (int i = 0; argc == 2 && i < case_count; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            run_case(&cases[i]);
            return EXIT_SUCCESS;
        }
    }
    fprintf(stderr, "usage: %s CASE | --list\n", argv[0]);
    return EXIT_USAGE;
}
