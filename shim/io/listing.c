/* Leaves the runtime's fds out of /proc/self/fd, and at times its threads out of /proc/self/task. */
#include "runtime/text.h"
#include "shim/call.h"
#include "shim/io/hidden.h"
#include "shim/user.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

/* Whether the folder is in /proc, and has this file when it is reached by way of `sibling`. */
static bool find_in_proc(int folder, const char *sibling, const char *name, struct stat *status)
{
    char path[48];
    struct text text = TEXT_IN(path);
    text_add(&text, sibling);
    text_add(&text, name);
    struct statfs system = {0};
    return !sys(fstatfs, folder, &system) && system.f_type == PROC_SUPER_MAGIC &&
           !sys(newfstatat, folder, path, status, 0);
}

/* A program may watch its list of threads until only the main one is left. */
static bool is_listing_of_hidden(int folder, const char *name)
{
    uint64_t number;
    const char *end = text_parse_number(name, &number);
    if (likely(!end || *end || number >= TASK_FIRST_TID))
        return false;
    struct stat listed = {0}, own = {0};
    if (number < HIDDEN_LIMIT && is_hidden((long)number) && find_in_proc(folder, "../fd/", name, &listed))
        return !sys(fstat, number, &own) && listed.st_dev == own.st_dev && listed.st_ino == own.st_ino;
    return (int)number != state.pid && thread_is_main(thread_self()) && thread_is_carrier_tid((int)number) &&
           !task_after(task_self()) && find_in_proc(folder, "../task/", name, &listed);
}

long on_getdents64(struct call *call)
{
    char *entries = (char *)call->arg[1];
    for (;;) {
        long size = call_kernel(call), kept = 0;
        if (size <= 0 || call->self->has_own_fds || carrier_self()->restricted)
            return size;
        for (long at = 0, length; at < size; at += length) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            length = entry->d_reclen;
            if (is_listing_of_hidden((int)call->arg[0], entry->d_name))
                continue;
            if (kept != at)
                user_copy(entries + kept, entry, length);
            kept += length;
        }
        if (kept)
            return kept;
    }
}
