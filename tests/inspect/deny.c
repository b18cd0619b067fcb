/* deny prctl|seccomp COMMAND...
 *
 * Runs a command that may make no memory executable, in either way that systemd's MemoryDenyWriteExecute=
 * brings that about. */
#include <errno.h>
#include <error.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static bool deny_by_prctl(void)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    return prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0;
}

static bool refuse(scmp_filter_ctx filter, int call, unsigned protection)
{
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 1,
                            SCMP_A2(SCMP_CMP_MASKED_EQ, protection, protection)) == 0;
}

static bool deny_by_seccomp(void)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    return refuse(filter, SCMP_SYS(mmap), PROT_WRITE | PROT_EXEC) &&
           refuse(filter, SCMP_SYS(mprotect), PROT_EXEC) &&
           refuse(filter, SCMP_SYS(pkey_mprotect), PROT_EXEC) && seccomp_load(filter) == 0;
}

int main(int argc, char **argv)
{
    if (argc > 2 && (strcmp(argv[1], "prctl") == 0 ? deny_by_prctl() : deny_by_seccomp()))
        execvp(argv[2], argv + 2);
    error(EXIT_FAILURE, errno, "cannot run the command");
}
