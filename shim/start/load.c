/* What happens at load, before any other library's constructor, and before libc has set up getenv. */
#include "shim/libc.h"
#include "shim/patch/patch.h"
#include "shim/start/obstacles.h"
#include "shim/start/report.h"
#include "shim/start/settings.h"
#include "shim/start/start.h"

#include <asm/hwcap2.h>
#include <sys/auxv.h>

static const char *read_settings(char **environment)
{
    static char buffer[sizeof state.reason];
    struct text complaint = TEXT_IN(buffer);
    if (getauxval(AT_SECURE) || settings_read(&settings, environment, &complaint))
        return settings.start == START_NEVER ? "GREENSHIM_START is never" : NULL;
    char message[sizeof buffer + 64];
    struct text line = TEXT_IN(message);
    text_add(&line, "greenshim: ");
    text_add(&line, buffer);
    text_add(&line, "; running natively\n");
    sys(write, STDERR_FILENO, message, line.length);
    return buffer;
}

/* A report must see every change of user, so it has all of libc patched from the start. */
static const char *hook(void)
{
    has_tls_instruction = getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE;
    clock_fast_source = vdso_function("__vdso_clock_gettime");
    if (patch_thread_creation() || (settings.report[0] && patch_calls(false)))
        return "the system does not allow libc's code to be patched";
    libc_examine_mutex();
    return NULL;
}

__attribute__((constructor)) static void load(int count, char **arguments, char **environment)
{
    int error = errno;
    state.pid = (int)sys(getpid);
    report_init(count ? arguments[0] : "");
    libc_resolve();
    const void *first = dlsym(RTLD_DEFAULT, STATE_SYMBOL);
    if (first && first != &state) { /* another copy was loaded first, and does the work */
        libc.has_plain_locks = true;
        shim_stay_native("another copy of the library is loaded");
        errno = error;
        return;
    }
    const char *obstacle = read_settings(environment);
    libc.has_plain_locks = !settings.seed;
    obstacle = obstacle ? obstacle : obstacle_at_load();
    obstacle = obstacle ? obstacle : hook();
    if (obstacle)
        shim_stay_native(obstacle);
    else if (settings.start == START_AT_LOAD)
        enter_shim(SYS_shim_start, 0);
    errno = error;
}

/* A process that is not green may make its last call unseen. */
__attribute__((destructor)) static void unload(void)
{
    if (!load_relaxed(&is_green))
        report_exit();
}

EXPORTED void _exit(int status) /* NOLINT: libc's name */
{
    unload();
    NEXT(_exit)(status);
    __builtin_unreachable();
}
