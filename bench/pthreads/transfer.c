/* Nanoseconds per block, for threads that read cached files, sync files or stream over TCP.
 * The files are nameless and in the current folder. */
#include "bench/harness/harness.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { FILE_BLOCK = 16 << 10, FILE_BLOCKS = 256, TCP_BLOCK = 128 << 10 };

static struct member {
    long block[TCP_BLOCK / sizeof(long)]; /* Its first word is the block's number. */
    int fd;
} * members;

static void write_block(struct member *self, long number)
{
    self->block[0] = number;
    CHECK(pwrite(self->fd, self->block, FILE_BLOCK, number * FILE_BLOCK) == FILE_BLOCK);
}

static void open_files(void)
{
    for (int i = 0; i < thread_count; i++) {
        char name[] = "transfer.XXXXXX";
        members[i].fd = mkstemp(name);
        CHECK(members[i].fd >= 0 && unlink(name) == 0);
    }
}

static void fill_files(void)
{
    open_files();
    for (int i = 0; i < thread_count; i++)
        for (long number = 0; number < FILE_BLOCKS; number++)
            write_block(&members[i], number);
}

static void connect_pairs(void)
{
    CHECK(thread_count % 2 == 0);
    for (int i = 0; i < thread_count; i += 2) {
        int ends[2];
        open_tcp_pair(ends);
        members[i].fd = ends[0];
        members[i + 1].fd = ends[1];
    }
}

static int read_block(int member, long call)
{
    struct member *self = &members[member];
    long number = call % FILE_BLOCKS;
    CHECK(pread(self->fd, self->block, FILE_BLOCK, number * FILE_BLOCK) == FILE_BLOCK);
    CHECK(self->block[0] == number);
    return 1;
}

static int sync_block(int member, long call)
{
    write_block(&members[member], call % FILE_BLOCKS);
    CHECK(fsync(members[member].fd) == 0);
    return 1;
}

static int stream_block(int member, long call)
{
    struct member *self = &members[member];
    if (member % 2 == 0) {
        self->block[0] = call;
        CHECK(send(self->fd, self->block, TCP_BLOCK, 0) == TCP_BLOCK);
        return 0;
    }
    CHECK(recv(self->fd, self->block, TCP_BLOCK, MSG_WAITALL) == TCP_BLOCK && self->block[0] == call);
    return 1;
}

static const struct kind {
    const char *name;
    void (*prepare)(void);
    int (*step)(int member, long call);
} kinds[] = {
    {"read", fill_files, read_block},
    {"fsync", open_files, sync_block},
    {"tcp", connect_pairs, stream_block},
};

int main(int argc, char **argv)
{
    const struct kind *kind = PARSE_KIND(argc, argv, kinds);
    members = allocate(thread_count, sizeof *members);
    kind->prepare();
    time_team(CLOCK_MONOTONIC, kind->step);
}
