/* Leaves the runtime's fds out of /proc/self/fd. */
#include "runtime/text.h"
#include "shim/call.h"
#include "shim/io/hidden.h"
#include "shim/user.h"

#include <dirent.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

static bool is_listing_of_hidden(int folder, const char *name)
{
    uint64_t fd;
    const char *end = text_parse_number(name, &fd);
    if (likely(!end || *end || fd >= HIDDEN_LIMIT || !is_hidden((long)fd)))
        return false;
    char path[32];
    struct text text = TEXT_IN(path);
    text_add(&text, "../fd/");
    text_add(&text, name);
    struct statfs system = {0};
    struct stat listed = {0}, own = {0};
    return !sys(fstatfs, folder, &system) && system.f_type == PROC_SUPER_MAGIC &&
           !sys(newfstatat, folder, path, &listed, 0) && !sys(fstat, fd, &own) &&
           listed.st_dev == own.st_dev && listed.st_ino == own.st_ino;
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
