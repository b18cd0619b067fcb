/* without FEATURE COMMAND...: runs the command on a kernel that seems to lack the feature.
 * `without --list` prints the features. */
#include <errno.h>
#include <linux/close_range.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_SKIP = 77, EXIT_NOT_FOUND = 127 };
enum { GUARD_INSTALL = 102, GUARD_REMOVE = 103, FIRST_CALL_AFTER_5_10 = 441, CALL_NUMBERS = 512 };

static scmp_filter_ctx filter;

static void must(int result)
{
    if (result >= 0)
        return;
    fprintf(stderr, "without: cannot build the filter: %s\n", strerror(-result));
    exit(EXIT_FAILURE);
}

static void remove_call(int call)
{
    must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), call, 0));
}

static void refuse_bits(int call, unsigned argument, unsigned mask, unsigned value, int error)
{
    must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), call, 1,
                          SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value)));
}

static void refuse_flags(int call, unsigned argument, unsigned flags, int error)
{
    refuse_bits(call, argument, flags, flags, error);
}

static void refuse_operation(int call, unsigned argument, unsigned operation)
{
    refuse_bits(call, argument, ~0U, operation, EINVAL);
}

static void remove_user_dispatch(void)
{
    refuse_operation(SYS_prctl, 0, PR_SET_SYSCALL_USER_DISPATCH);
}

static void remove_guard_regions(void)
{
    refuse_operation(SYS_madvise, 2, GUARD_INSTALL);
    refuse_operation(SYS_madvise, 2, GUARD_REMOVE);
}

/* Each kind of file gained it in a different release, so none has it here. */
static void remove_nowait(void)
{
    refuse_flags(SYS_preadv2, 5, RWF_NOWAIT, EOPNOTSUPP);
    refuse_flags(SYS_pwritev2, 5, RWF_NOWAIT, EOPNOTSUPP);
}

static void remove_all_after_5_10(void)
{
    remove_user_dispatch();
    remove_guard_regions();
    remove_nowait();
    refuse_flags(SYS_close_range, 2, CLOSE_RANGE_CLOEXEC, EINVAL);
    for (int call = FIRST_CALL_AFTER_5_10; call < CALL_NUMBERS; call++)
        remove_call(call);
}

/* The filter that systemd installs for MemoryDenyWriteExecute. */
static void remove_writable_code(void)
{
    refuse_flags(SYS_mmap, 2, PROT_WRITE | PROT_EXEC, EPERM);
    refuse_flags(SYS_mprotect, 2, PROT_EXEC, EPERM);
    refuse_flags(SYS_pkey_mprotect, 2, PROT_EXEC, EPERM);
    refuse_flags(SYS_shmat, 2, SHM_EXEC, EPERM);
}

/* A feature is a whole call unless it has a function. */
static const struct feature {
    const char *name;
    int call;
    void (*remove)(void);
} features[] = {
    {"user-dispatch", .remove = remove_user_dispatch},
    {"guard-regions", .remove = remove_guard_regions},
    {"nowait", .remove = remove_nowait},
    {"epoll_pwait2", .call = SYS_epoll_pwait2},
    {"membarrier", .call = SYS_membarrier},
    {"clone3", .call = SYS_clone3},
    {"close_range", .call = SYS_close_range},
    {"faccessat2", .call = SYS_faccessat2},
    {"rseq", .call = SYS_rseq},
    {"all-after-5.10", .remove = remove_all_after_5_10},
    {"writable-code", .remove = remove_writable_code},
    {0},
};

static int run_without(const struct feature *feature, char **command)
{
    filter = seccomp_init(SCMP_ACT_ALLOW);
    if (feature->remove)
        feature->remove();
    else
        remove_call(feature->call);
    if (seccomp_load(filter) < 0) {
        fputs("needs seccomp filters\n", stderr);
        return EXIT_SKIP;
    }
    execvp(command[0], command);
    perror(command[0]);
    return EXIT_NOT_FOUND;
}

int main(int argc, char **argv)
{
    bool lists = argc == 2 && strcmp(argv[1], "--list") == 0;
    for (const struct feature *feature = features; feature->name; feature++) {
        if (lists)
            puts(feature->name);
        else if (argc > 2 && strcmp(argv[1], feature->name) == 0)
            return run_without(feature, argv + 2);
    }
    if (lists)
        return EXIT_SUCCESS;
    fputs("usage: without FEATURE COMMAND... | --list\n", stderr);
    return EXIT_USAGE;
}
