#include "tests/model/runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int run_cases(size_t count, bool (*passes)(size_t index))
{
    size_t passed = 0;
    for (size_t i = 0; i < count; i++) {
        pid_t child = fork();
        if (!child)
            exit(!passes(i));
        int status = -1;
        if (child > 0)
            waitpid(child, &status, 0);
        if (status > 0 && WIFSIGNALED(status))
            fprintf(stderr, "FAIL case %zu: %s\n", i, strsignal(WTERMSIG(status)));
        passed += status == 0;
    }
    printf("%zu passed, %zu failed\n", passed, count - passed);
    return !count || passed != count;
}

void limit_cpu_time(void)
{
    enum { SECONDS = 60 };
    setrlimit(RLIMIT_CPU, &(struct rlimit){SECONDS, SECONDS + 1});
}
