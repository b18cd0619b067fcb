/* scribble PID WHAT: damages the library's state in a stopped process, as a wild pointer might. */
#include <sys/uio.h>

#include "cli/inspect/snapshot.h"
#include "cli/term.h"

#define FIELD(address, type, field) ((uintptr_t)(address) + offsetof(type, field))

static void put(int pid, uintptr_t address, uint64_t value, size_t size)
{
    if (process_vm_writev(pid, &(struct iovec){&value, size}, 1, &(struct iovec){(void *)address, size}, 1,
                          0) < 0)
        die(EXIT_FAILURE, "cannot write: %s", g_strerror(errno));
}

static bool damage_by_name(const struct snapshot *snapshot, const char *name)
{
    const struct state *copy = &snapshot->state;
    const struct task_copy *task = snapshot->tasks->pdata[1];
    uintptr_t root = snapshot->target->state_address, carrier = (uintptr_t)snapshot->runtime.pool.newest;
    const struct {
        const char *name;
        uintptr_t address;
        uint64_t value;
        size_t size;
    } damages[] = {
        {"magic", FIELD(root, struct state, magic), 0, 1},
        {"layout", FIELD(root, struct state, layout), STATE_LAYOUT + 1, 4},
        {"size", FIELD(root, struct state, thread_size), 8, 4},
        {"runtime", FIELD(root, struct state, runtime), task->address, 8},
        {"workers", FIELD(copy->runtime, struct runtime, workers_started), UINT32_MAX, 4},
        {"carriers", FIELD(carrier, struct carrier, older), carrier, 8},
        {"slots", FIELD(copy->task_table, struct task_table, slots), TASK_MOST_SLOTS, 4},
        {"frame", FIELD(task->address, struct thread, frame), 8, 8},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        if (strcmp(name, damages[i].name) == 0) {
            put(snapshot->target->pid, damages[i].address, damages[i].value, damages[i].size);
            return true;
        }
    }
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        die(EXIT_FAILURE, "usage: scribble PID WHAT");
    g_autofree char *why = NULL;
    g_autoptr(Target) target = target_open_process((int)strtol(argv[1], NULL, 10), &why);
    g_autoptr(Snapshot) snapshot = target ? snapshot_take(target, &why) : NULL;
    if (!snapshot)
        die(EXIT_FAILURE, "%s", why);
    return damage_by_name(snapshot, argv[2]) ? EXIT_SUCCESS : EXIT_FAILURE;
}
