/* Whether a program can be green, and whether a process is. */
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include "cli/binary.h"
#include "cli/inspect/doctor.h"
#include "cli/inspect/proc.h"
#include "cli/inspect/snapshot.h"
#include "cli/inspect/words.h"
#include "cli/term.h"

/* Why the library would stay native in this program, as the end of a sentence; or NULL. */
static const char *reason_in(Elf *elf)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name) ?: "";
        if (g_str_has_prefix(name, ".go.") || g_str_has_prefix(name, ".note.go."))
            return "is a Go program";
    }
    static const char *const marks[] = {"__asan_init", "__tsan_init", "__msan_init", "__lsan_init"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if (binary_has_symbol(elf, marks[i]))
            return "is built with a sanitizer";
    return NULL;
}

static bool examine_contents(const char *file)
{
    int fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return doctor_say(GRADE_NO, "Cannot read %s: %s", file, g_strerror(errno));
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    bool is_elf = elf_kind(elf) == ELF_K_ELF;
    const char *reason =
        is_elf ? reason_in(elf) : "is neither an ELF program nor a script that begins with #!";
    elf_end(elf);
    close(fd);
    if (!reason)
        return true;
    doctor_say(GRADE_NO, "%s %s", file, reason);
    if (is_elf)
        doctor_advise_on(reason);
    return false;
}

/* Says nothing if all is well. */
static bool can_be_green(const char *file)
{
    static const char *const remedies[] = {
        [OBSTACLE_STATIC] = "Use a build that is linked dynamically against glibc.",
        [OBSTACLE_PRIVILEGED] = "Run a plain copy, with those privileges in hand (systemd: User=).",
        [OBSTACLE_OTHER_LIBC] = "Use a build for glibc.",
        [OBSTACLE_OTHER_CPU] = "Use a build for x86-64.",
    };
    if (!examine_contents(file))
        return false;
    g_autofree char *why = NULL;
    enum obstacle obstacle = binary_obstacle(file, &why);
    if (obstacle == OBSTACLE_NONE)
        return true;
    doctor_say(GRADE_NO, "%s", why);
    doctor_advise("%s", remedies[obstacle]);
    return false;
}

bool doctor_examine_binary(const char *path)
{
    g_autofree char *file = binary_executed_file(path);
    if (strcmp(file, path) != 0)
        doctor_say(GRADE_NOTE, "%s is a script, run by %s; ask also about the programs that it starts", path,
                   file);
    return can_be_green(file) && doctor_say(GRADE_OK, "Nothing in %s keeps it from running green", file);
}

static void explain_absence(const struct target *target)
{
    doctor_say(GRADE_NO, "%s is not green: libgreenshim.so is not loaded", target->label);
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", target->pid);
    g_autofree char *name = g_file_read_link(link, NULL);
    if (!can_be_green(name && g_file_test(name, G_FILE_TEST_IS_REGULAR) ? name : link))
        return;
    g_autofree char *preloads = proc_variable(target->pid, "LD_PRELOAD");
    if (preloads && strstr(preloads, "greenshim"))
        doctor_advise(
            "It has LD_PRELOAD=%s, which its loader could not open. Check that path, as its user and "
            "in its container.",
            preloads);
    else
        doctor_advise("Start it with `greenshim run -- COMMAND', or with the library in LD_PRELOAD. sudo and "
                      "systemd do not pass that on: set it after them.");
}

static void examine_bindings(const struct snapshot *snapshot)
{
    unsigned bound[BIND_REASON_COUNT] = {0}, total = 0;
    for (unsigned i = 0; i < snapshot->tasks->len; i++) {
        const struct task *task = &((struct task_copy *)snapshot->tasks->pdata[i])->thread.task;
        if (bound_reason_of(task) && task->bound_reason < BIND_REASON_COUNT) {
            bound[task->bound_reason]++;
            total++;
        }
    }
    if (!total)
        return;
    g_autofree char *reasons = tally_text(bound, BIND_REASON_COUNT, bind_reason_name);
    doctor_say(GRADE_NOTE, "Bound to a kernel thread each, and so no faster than native: %s", reasons);
    if (bound[BIND_SCHEDULING] > 1)
        doctor_advise(
            "Set affinity and priority for the whole process (taskset, nice), not for each thread.");
}

static bool examine_green(const struct target *target)
{
    g_autofree char *why = NULL;
    g_autoptr(Snapshot) snapshot = snapshot_take(target, &why);
    if (!snapshot)
        return doctor_say(GRADE_NO, "%s", why);
    const struct state *copy = &snapshot->state;
    doctor_say(GRADE_OK, "%s is green: %s on %s, with up to %s", target->label,
               count_text(snapshot->tasks->len, "task").text,
               count_text(snapshot->runtime.pool.living, "kernel thread").text,
               count_text(snapshot->runtime.worker_limit, "worker").text);
    doctor_say(GRADE_OK, "The library is %s, version %s", module_path(target->library), copy->version);
    doctor_say(GRADE_OK, "%s patched", count_text(copy->patched_sites, "system call site").text);
    if (flag_is_set(&copy->has_net))
        doctor_say(GRADE_OK, "Syscall User Dispatch catches the others");
    else
        doctor_say(GRADE_NOTE,
                   "It has no Syscall User Dispatch: system calls in generated code are not seen");
    if (flag_is_set(&snapshot->runtime.seeded))
        doctor_say(GRADE_NOTE, "GREENSHIM_SEED is set: it runs one task at a time, with faults, for testing");
    examine_bindings(snapshot);
    return true;
}

bool doctor_examine_process(int pid)
{
    g_autofree char *why = NULL;
    g_autoptr(Target) target = target_open_process(pid, &why);
    struct state copy;
    if (target && !target->library) {
        explain_absence(target);
        return false;
    }
    if (!target || !target_read_state(target, &copy, &why))
        die(EXIT_FAILURE, "%s", why);
    if (target_read_green_state(target, &copy, &why))
        return examine_green(target);
    doctor_say(GRADE_NO, "%s", why);
    if (copy.mode == MODE_DORMANT)
        doctor_advise(
            "With one thread there is nothing to gain. If its threads are in a child, ask about that; "
            "GREENSHIM_START=load starts at once.");
    else if (copy.mode == MODE_NATIVE)
        doctor_advise_on(copy.reason);
    return false;
}
