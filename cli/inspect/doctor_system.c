/* What the kernel, libc and whatever sandbox we are in allow. */
#include <asm/hwcap2.h>
#include <gnu/libc-version.h>
#include <linux/membarrier.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/inspect/doctor.h"
#include "cli/inspect/proc.h"
#include "cli/preload.h"
#include "cli/term.h"

static bool has_user_dispatch(void)
{
    return prctl(PR_SET_SYSCALL_USER_DISPATCH, PR_SYS_DISPATCH_OFF, 0, 0, 0) == 0;
}

static bool has_tls_instruction(void)
{
    return getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
}

static bool has_membarrier(void)
{
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

static bool has_exact_epoll(void)
{
    return syscall(SYS_epoll_pwait2, -1, NULL, 0, NULL, NULL, 0) < 0 && errno != ENOSYS && errno != EPERM;
}

/* Advice for no bytes is checked and not followed. */
static bool has_guard_regions(void)
{
    enum { GUARD_INSTALL = 102 };
    return syscall(SYS_madvise, NULL, 0, GUARD_INSTALL) == 0;
}

static void examine_features(void)
{
    static const struct {
        bool (*is_present)(void);
        const char *name, *without;
    } features[] = {
        {has_user_dispatch, "Syscall User Dispatch (Linux 5.11)",
         "every library is patched, and system calls in generated code are not seen"},
        {has_tls_instruction, "FSGSBASE (Linux 5.9)", "each switch between tasks takes a system call"},
        {has_membarrier, "membarrier (Linux 4.14)", "each switch between tasks takes a memory fence"},
        {has_exact_epoll, "epoll_pwait2 (Linux 5.11)", "short sleeps cost more"},
        {has_guard_regions, "Guard regions (Linux 6.13)",
         "each stack takes two mappings, so vm.max_map_count limits the number of threads"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(features); i++) {
        if (features[i].is_present())
            doctor_say(GRADE_OK, "%s", features[i].name);
        else
            doctor_say(GRADE_NOTE, "%s is missing or forbidden: %s", features[i].name, features[i].without);
    }
}

static void examine_sandbox(void)
{
    long scope = proc_ptrace_scope();
    if (proc_status_number(getpid(), "Seccomp"))
        doctor_say(GRADE_NOTE, "A seccomp filter is in force here");
    if (scope >= 3 || (scope > 0 && geteuid() != 0))
        doctor_say(GRADE_NOTE, "kernel.yama.ptrace_scope is %ld: dump, stats, top and trace %s", scope,
                   scope >= 3 ? "cannot work" : "need root or CAP_SYS_PTRACE");
}

static void limit_time(void *unused G_GNUC_UNUSED)
{
    enum { SECONDS = 10 };
    alarm(SECONDS);
}

/* Runs this very command under the library, with the user's other settings. */
static void run_trial(const char *library, char **errors, GError **error)
{
    g_auto(GStrv) environment = preload_add(g_get_environ(), library);
    const char *start = g_environ_getenv(environment, "GREENSHIM_START");
    if (!start || g_ascii_strcasecmp(start, "thread") == 0)
        environment = g_environ_setenv(environment, "GREENSHIM_START", "load", true);
    environment = g_environ_setenv(environment, "GREENSHIM_REPORT", "-", true);
    char *argv[] = {(char *)preload_own_path(), "--version", NULL};
    int status;
    if (g_spawn_sync(NULL, argv, environment, G_SPAWN_STDOUT_TO_DEV_NULL, limit_time, NULL, NULL, errors,
                     &status, error))
        g_spawn_check_wait_status(status, error);
}

static bool judge_report(const json_t *report)
{
    const char *mode = json_string_value(json_object_get(report, "mode"));
    const char *reason = json_string_value(json_object_get(report, "reason")) ?: "no reason given";
    if (g_strcmp0(mode, "green") == 0)
        return doctor_say(GRADE_OK, "A trial program ran green, with libc's system calls patched");
    doctor_say(GRADE_NO, "A trial program stayed native: %s", reason);
    doctor_advise_on(reason);
    return false;
}

static bool examine_trial(const char *library)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *errors = NULL;
    run_trial(library, &errors, &error);
    const char *line = errors && !error ? strchr(errors, '{') : NULL;
    json_auto_t *report = line ? json_loads(line, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    if (report)
        return judge_report(report);
    doctor_say(GRADE_NO, "A trial program failed: %s", error ? error->message : "the library made no report");
    if (errors && *errors)
        doctor_advise("It said: %s", g_strstrip(errors));
    return false;
}

bool doctor_examine_system(void)
{
    struct utsname system;
    uname(&system);
    doctor_say(GRADE_OK, "Linux %s, glibc %s", system.release, gnu_get_libc_version());
    examine_features();
    examine_sandbox();
    g_autofree char *library = preload_find_library();
    if (!library) {
        doctor_say(GRADE_NO, "The library is missing or cannot be preloaded");
        doctor_advise("Install greenshim again, in a folder with no colon in its path.");
        return false;
    }
    doctor_say(GRADE_OK, "The library is %s", library);
    return examine_trial(library);
}
