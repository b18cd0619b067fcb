#include "cli/inspect/target.h"

#include <sys/uio.h>

#include "cli/args.h"
#include "cli/inspect/proc.h"
#include "cli/term.h"
#include "shim/thread.h"

G_GNUC_PRINTF(2, 3) static bool fail(char **why, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    *why = g_strdup_vprintf(format, args);
    va_end(args);
    return false;
}

static ssize_t read_process(int pid, uintptr_t address, void *buffer, size_t size)
{
    return process_vm_readv(pid, &(struct iovec){buffer, size}, 1, &(struct iovec){(void *)address, size}, 1,
                            0);
}

/* The kernel checks permission before it looks at the address. */
static int access_error(int pid)
{
    char byte;
    return read_process(pid, 0, &byte, 1) < 0 && errno != EFAULT ? errno : 0;
}

static bool check_access(const struct target *target, char **why)
{
    int error = access_error(target->pid);
    g_autofree char *run_state = error ? proc_status(target->pid, "State") : NULL;
    if (!error)
        return true;
    if (!run_state || *run_state == 'Z')
        return fail(why, "%s has exited", target->label);
    if (error == ESRCH)
        return fail(why, "%s has no memory: it is exiting, or part of the kernel", target->label);
    g_autofree char *cause = error == EPERM ? proc_explain_refusal(target->pid) : g_strdup(g_strerror(error));
    return fail(why, "no ptrace permission for %s: %s", target->label, cause);
}

static void find_library(struct target *target)
{
    for (unsigned i = 0; i < target->modules.all->len && !target->state_address; i++) {
        Dwfl_Module *module = target->modules.all->pdata[i];
        if (module_is_library(module)) {
            target->library = module;
            target->state_address = module_symbol(module, STATE_SYMBOL);
        }
    }
}

void target_rescan(struct target *target)
{
    target->library = NULL;
    target->state_address = 0;
    modules_scan_process(&target->modules, target->pid);
    find_library(target);
}

struct target *target_open_process(int pid, char **why)
{
    int leader = (int)proc_status_number(pid, "Tgid");
    if (!leader) {
        fail(why, "no process has pid %d%s", pid, pid >= TASK_FIRST_TID ? " (is it the tid of a task?)" : "");
        return NULL;
    }
    struct target *target = g_new0(struct target, 1);
    target->pid = leader;
    target->command = proc_text(leader, "comm") ?: g_strdup("");
    target->label = g_strdup_printf("process %d (%s)", leader, target->command);
    if (!check_access(target, why)) {
        target_close(target);
        return NULL;
    }
    target_rescan(target);
    return target;
}

struct target *target_open_core(const char *path, char **why)
{
    struct core *core = core_open(path, why);
    if (!core)
        return NULL;
    struct target *target = g_new0(struct target, 1);
    target->core = core;
    target->pid = core->pid;
    target->command = g_strdup(core->command);
    target->label = g_strdup_printf("the core of process %d (%s)", core->pid, core->command);
    modules_scan_core(&target->modules, core->elf);
    find_library(target);
    return target;
}

void target_close(struct target *target)
{
    modules_clear(&target->modules);
    g_clear_pointer(&target->core, core_close);
    g_free(target->command);
    g_free(target->label);
    g_free(target);
}

static size_t read_core_piece(const struct target *target, uintptr_t address, void *buffer, size_t size)
{
    size_t count = core_read(target->core, address, buffer, size);
    Dwfl_Module *module = count ? NULL : modules_at(&target->modules, address);
    return module ? module_read(module, address, buffer, size) : count;
}

size_t target_read_some(const struct target *target, uintptr_t address, void *buffer, size_t size)
{
    if (!target->core) {
        ssize_t count = read_process(target->pid, address, buffer, size);
        return MAX(count, 0);
    }
    size_t done = 0;
    for (size_t count = 1; count && done < size; done += count)
        count = read_core_piece(target, address + done, (char *)buffer + done, size - done);
    return done;
}

bool target_corrupt(const struct target *target, const char *part, char **why)
{
    if (!target->core && !check_access(target, why))
        return false;
    if (target->core && target->core->is_truncated)
        return fail(why, "%s is truncated, and lacks %s (see ulimit -c)", target->label, part);
    return fail(why, "cannot make sense of %s: %s is corrupt", target->label, part);
}

static bool explain_missing_state(const struct target *target, char **why)
{
    if (target->core && target->core->is_truncated)
        return target_corrupt(target, "the library's state", why);
    if (!target->core && !check_access(target, why))
        return false;
    if (!target->library)
        return fail(why, "%s is not green: libgreenshim.so is not loaded", target->label);
    return fail(why, "%s has loaded %s, which is missing here, or has changed, or is not greenshim's library",
                target->label, module_path(target->library));
}

static bool has_our_layout(const struct state *copy)
{
    return copy->layout == STATE_LAYOUT && copy->thread_size == sizeof(struct thread) &&
           copy->carrier_size == sizeof(struct shim_carrier) && copy->worker_size == sizeof(struct worker) &&
           copy->runtime_size == sizeof(struct runtime);
}

/* Another version's state may be shorter than ours. */
bool target_read_state(const struct target *target, struct state *copy, char **why)
{
    if (!target->state_address)
        return explain_missing_state(target, why);
    *copy = (struct state){0};
    size_t size = target_read_some(target, target->state_address, copy, sizeof *copy);
    copy->version[sizeof copy->version - 1] = copy->reason[sizeof copy->reason - 1] = '\0';
    if (memcmp(copy->magic, STATE_MAGIC, sizeof STATE_MAGIC) != 0)
        return target_corrupt(target, "the library's state (unless it has just called exec)", why);
    if (!has_our_layout(copy))
        return fail(
            why,
            "%s has another version of the library (%s, layout %u) than this command (" PACKAGE_VERSION
            ", layout %d); use the greenshim that came with %s",
            target->label, copy->version, copy->layout, STATE_LAYOUT, module_path(target->library));
    return (size == sizeof *copy && copy->mode <= MODE_NATIVE) ||
           target_corrupt(target, "the library's state", why);
}

bool target_read_green_state(const struct target *target, struct state *copy, char **why)
{
    if (!target_read_state(target, copy, why))
        return false;
    if (copy->mode == MODE_DORMANT)
        return fail(why, "%s is not green: the library is dormant until it starts a second thread",
                    target->label);
    if (copy->mode == MODE_NATIVE)
        return fail(why, "%s is not green: it stays native: %s", target->label, copy->reason);
    GElf_Phdr segment;
    return (copy->runtime && module_segment(target->library, PT_LOAD, (uintptr_t)copy->runtime, &segment)) ||
           target_corrupt(target, "the runtime's address", why);
}

error_t target_parse_pid(int key, const char *arg, struct argp_state *parser, int *pid)
{
    if (key == ARGP_KEY_NO_ARGS)
        usage_error(parser, "which process? Give its pid");
    if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    if (*pid)
        usage_error(parser, "one process at a time: '%s' is a second pid", arg);
    *pid = (int)args_number(parser, "PID", arg, 1, INT_MAX);
    return 0;
}
