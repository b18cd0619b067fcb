#include "shim/start/obstacles.h"

#include "runtime/arch/x86_64/cpu.h"
#include "runtime/text.h"
#include "shim/host.h"
#include "shim/libc.h"
#include "shim/patch/object.h"
#include "shim/thread/filter.h"

#include <linux/seccomp.h>
#include <sys/wait.h>

/* NOLINTBEGIN: the sanitizers' names */
#define SANITIZERS(X) X(__asan_init) X(__tsan_init) X(__msan_init) X(__hwasan_init) X(__lsan_do_leak_check)
#define DECLARE(name) extern void name(void) __attribute__((weak));
SANITIZERS(DECLARE)

/* AddressSanitizer refuses to run unless it is the first library, though none of its hooks is lost here. */
EXPORTED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
/* NOLINTEND */

static bool is_go(const struct object *object, void *unused)
{
    (void)unused;
    return object_is_go(object);
}

static bool is_valgrinds(const struct object *object, void *unused)
{
    (void)unused;
    for (const char *rest = object->path; *rest; rest++)
        if (text_after(rest, "/vgpreload_core-"))
            return true;
    return false;
}

const char *obstacle_at_load(void)
{
#define OR_PRESENT(name) || name
    if (false SANITIZERS(OR_PRESENT))
        return "the program is built with a sanitizer, which keeps its own account of threads";
    if (objects_visit(is_valgrinds, NULL))
        return "it runs under Valgrind, which schedules its threads itself";
    if (objects_visit(is_go, NULL))
        return "it is a Go program, which has green threads of its own";
    return libc_learn_threads() ? NULL : "this libc does not describe its threads as glibc does";
}

/* No call succeeds or does harm with these arguments, so a refusal is the filter's. */
static _Noreturn void try_needed_calls(void)
{
    sys(prctl, PR_SET_DUMPABLE, 0);
    bool refused = false;
    for (const struct needed_call *call = needed_calls; call->number >= 0; call++) {
        long result = call->is_tried ? raw_syscall(call->number, -1, -1, -1, -1, -1, -1) : 0;
        refused |= !call->is_optional && (result == -EPERM || result == -EACCES || result == -ENOSYS);
    }
    for (;;)
        sys(exit_group, refused);
}

/* A filter cannot be read back, and may kill. So a child tries it: one that signals nobody when it ends. */
static bool does_filter_allow_runtime(void)
{
    int status = -1;
    long child = sys(clone, 0, NULL);
    if (!child)
        try_needed_calls();
    return child > 0 && sys(wait4, child, &status, __WCLONE, NULL) == child && !status;
}

const char *obstacle_at_start(void)
{
    static bool has_tried_filter;
    if (!has_tried_filter && sys(prctl, PR_GET_SECCOMP) == SECCOMP_MODE_FILTER) {
        if (!does_filter_allow_runtime())
            return "an inherited seccomp filter forbids calls that the runtime needs";
        has_tried_filter = true;
    }
    if (host_status_field("Threads", 10, 1) > 1)
        return "the process already has threads that libc did not start";
    if (!cpu_carrier_is_free())
        return "the program uses the GS register";
    return libc_give_up_rseq() ? NULL : "the program has registered a restartable sequence of its own";
}
