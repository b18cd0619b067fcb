#include "cli/inspect/files.h"

#include <arpa/inet.h>
#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cli/inspect/proc.h"

/* Internet sockets are looked up in /proc, since borrowing one would move it to our own traffic class. */
static const struct protocol {
    const char *kernel_name, *table, *name;
    int family;
} protocols[] = {
    {"TCP", "net/tcp", "tcp", AF_INET},
    {"TCPv6", "net/tcp6", "tcp", AF_INET6},
    {"UDP", "net/udp", "udp", AF_INET},
    {"UDPv6", "net/udp6", "udp", AF_INET6},
};

struct files {
    int pid;
    GHashTable *by_fd;
    GHashTable *sockets; /* by the text of their link in /proc/PID/fd */
    bool has_table[G_N_ELEMENTS(protocols)];
};

struct files *files_new(int pid)
{
    struct files *files = g_new0(struct files, 1);
    files->pid = pid;
    files->by_fd = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    files->sockets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return files;
}

void files_free(struct files *files)
{
    g_hash_table_unref(files->by_fd);
    g_hash_table_unref(files->sockets);
    g_free(files);
}

/* The kernel prints an address as 32-bit words in hexadecimal. */
static char *endpoint_text(int family, const char *digits, unsigned port)
{
    uint32_t words[4] = {0};
    char host[INET6_ADDRSTRLEN];
    sscanf(digits, "%8x%8x%8x%8x", &words[0], &words[1], &words[2], &words[3]);
    inet_ntop(family, words, host, sizeof host);
    return g_strdup_printf(family == AF_INET6 ? "[%s]:%u" : "%s:%u", host, port);
}

static void add_socket(struct files *files, const struct protocol *protocol, const char *line)
{
    char own_host[33], peer_host[33], inode[21];
    unsigned own_port, peer_port;
    if (sscanf(line, "%*s %32[0-9A-F]:%x %32[0-9A-F]:%x %*s %*s %*s %*s %*s %*s %20s", own_host, &own_port,
               peer_host, &peer_port, inode) != 5)
        return;
    g_autofree char *own = endpoint_text(protocol->family, own_host, own_port);
    g_autofree char *peer = endpoint_text(protocol->family, peer_host, peer_port);
    g_hash_table_insert(files->sockets, g_strdup_printf("socket:[%s]", inode),
                        peer_port ? g_strdup_printf("%s %s <-> %s", protocol->name, own, peer)
                                  : g_strdup_printf("%s %s", protocol->name, own));
}

static void load_table(struct files *files, const struct protocol *protocol)
{
    g_autofree char *table = proc_text(files->pid, protocol->table);
    for (char *rest = table; rest;)
        add_socket(files, protocol, strsep(&rest, "\n"));
}

static void append_unix_name(GString *text, int fd, typeof(getsockname) get_name)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;
    if (get_name(fd, (struct sockaddr *)&address, &size) != 0 || size <= sizeof address.sun_family)
        return;
    if (!address.sun_path[0])
        address.sun_path[0] = '@';
    g_string_append_printf(text, " %.*s", (int)sizeof address.sun_path, address.sun_path);
}

static char *describe_unix_socket(int pid, int their_fd)
{
    GString *text = g_string_new("unix");
    int process = (int)syscall(SYS_pidfd_open, pid, 0),
        fd = (int)syscall(SYS_pidfd_getfd, process, their_fd, 0);
    struct ucred peer;
    int listens;
    append_unix_name(text, fd, getsockname);
    if (getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens}) == 0 && !listens &&
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 && peer.pid) {
        g_string_append_printf(text, " <-> pid %d", peer.pid);
        append_unix_name(text, fd, getpeername);
    }
    close(fd);
    close(process);
    return g_string_free(text, false);
}

static char *describe(struct files *files, int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", files->pid, fd);
    g_autofree char *link = g_file_read_link(path, NULL);
    char kind[32] = "";
    if (link && g_str_has_prefix(link, "socket:"))
        getxattr(path, "system.sockprotoname", kind, sizeof kind - 1);
    if (g_str_has_prefix(kind, "UNIX"))
        return describe_unix_socket(files->pid, fd);
    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
        if (strcmp(kind, protocols[i].kernel_name) == 0 && !files->has_table[i]) {
            files->has_table[i] = true;
            load_table(files, &protocols[i]);
        }
    }
    return link ? g_strdup(g_hash_table_lookup(files->sockets, link) ?: link) : NULL;
}

const char *files_describe(struct files *files, int fd)
{
    if (!g_hash_table_contains(files->by_fd, GINT_TO_POINTER(fd)))
        g_hash_table_insert(files->by_fd, GINT_TO_POINTER(fd), describe(files, fd));
    return g_hash_table_lookup(files->by_fd, GINT_TO_POINTER(fd));
}
