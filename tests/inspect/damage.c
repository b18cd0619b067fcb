/* The linker sends the command's reads through the wrappers here; see build.mk. */
#include "tests/inspect/damage.h"

#include <elf.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cli/inspect/core.h"
#include "runtime/base.h"

typeof(process_vm_readv) __real_process_vm_readv, __wrap_process_vm_readv;
typeof(core_read) __real_core_read, __wrap_core_read;

static struct {
    uint64_t salt;
    uint64_t rarity;   /* one in so many words is wrong */
    bool is_torn;      /* other words at each read, and some reads fail; else the same words always */
    uint64_t previous; /* the address of the last read: a pointer to something else of the library's */
} reads;

/* SplitMix64. */
static uint64_t mix(uint64_t x)
{
    x += 0x9e3779b97f4a7c15ULL;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ x >> 27) * 0x94d049bb133111ebULL;
    return x ^ x >> 31;
}

/* Addresses make loops, small numbers make indices, and the halves and bytes hit narrow fields. */
static uint64_t wrong_word(uint64_t right, uint64_t address, uint64_t dice)
{
    uint64_t noise = mix(dice), shift = noise % 8 * 8;
    const uint64_t choices[] = {
        0,
        UINT64_MAX,
        INT64_MAX,
        noise,
        noise % 600,
        noise % 600 << 32 | (uint32_t)right,
        right | UINT32_MAX,
        right ^ 1ULL << noise % 64,
        right ^ (noise >> 56) << shift,
        right + noise % 64 - 32,
        address - noise % 32 * 8,
        reads.previous,
    };
    return choices[mix(noise) % G_N_ELEMENTS(choices)];
}

static size_t spoil(uintptr_t address, char *bytes, size_t size)
{
    if (!reads.rarity)
        return size;
    if (reads.is_torn) {
        reads.salt = mix(reads.salt);
        if (reads.salt % reads.rarity == 0)
            size /= 2;
    }
    uint64_t word;
    for (size_t at = -address % sizeof word; at + sizeof word <= size; at += sizeof word) {
        uint64_t dice = mix(reads.salt ^ (address % PAGE_BYTES + at)); /* the same wherever it is mapped */
        if (dice % reads.rarity)
            continue;
        memcpy(&word, bytes + at, sizeof word);
        word = wrong_word(word, address + at, dice);
        memcpy(bytes + at, &word, sizeof word);
    }
    reads.previous = address;
    return size;
}

void damage_reads(uint32_t seed)
{
    reads = (typeof(reads)){.salt = mix(seed), .rarity = seed ? 8 << seed / 2 % 7 : 0, .is_torn = seed % 2};
}

ssize_t __wrap_process_vm_readv(pid_t pid, const struct iovec *ours, unsigned long our_count,
                                const struct iovec *theirs, unsigned long their_count, unsigned long flags)
{
    ssize_t count = __real_process_vm_readv(pid, ours, our_count, theirs, their_count, flags);
    return count <= 0 ? count : (ssize_t)spoil((uintptr_t)theirs->iov_base, ours->iov_base, count);
}

size_t __wrap_core_read(const struct core *core, uintptr_t address, void *buffer, size_t size)
{
    return spoil(address, buffer, __real_core_read(core, address, buffer, size));
}

enum { MOST_CHANGES = 48 };

static struct change {
    off_t offset;
    uint64_t right;
} changes[MOST_CHANGES];
static unsigned change_count;

/* The loader's lists are in small segments, and each library's headers are at the start of one. */
static off_t choose_offset(int fd, const Elf64_Ehdr *header, uint64_t dice)
{
    enum { SEGMENT_START = 8192, HEADER_ODDS = 16 };
    Elf64_Phdr segment;
    size_t table_size = header->e_phnum * sizeof segment, index = dice % 8 ? mix(dice) % header->e_phnum : 0;
    if (dice % HEADER_ODDS == 1 ||
        pread(fd, &segment, sizeof segment, (off_t)(header->e_phoff + index * sizeof segment)) < 0)
        return (off_t)(mix(dice) % (header->e_phoff + table_size));
    size_t span = segment.p_type == PT_NOTE ? segment.p_filesz : MIN(segment.p_filesz, SEGMENT_START);
    return (off_t)(segment.p_offset + mix(dice + 1) % MAX(span >> dice / 16 % 4, 1));
}

void damage_core_file(int fd, uint32_t seed)
{
    Elf64_Ehdr header;
    g_assert_true(pread(fd, &header, sizeof header, 0) == sizeof header);
    change_count = 1 + seed % MOST_CHANGES;
    for (unsigned i = 0; i < change_count; i++) {
        struct change *change = &changes[i];
        change->offset = choose_offset(fd, &header, mix((uint64_t)seed << 32 | i)) / 4 * 4;
        if (pread(fd, &change->right, sizeof change->right, change->offset) != sizeof change->right)
            *change = (struct change){0, *(uint64_t *)header.e_ident};
    }
    for (unsigned i = 0; i < change_count; i++) {
        uint64_t wrong = wrong_word(changes[i].right, changes[i].offset, mix(seed) + i);
        g_assert_true(pwrite(fd, &wrong, sizeof wrong, changes[i].offset) == sizeof wrong);
    }
}

void repair_core_file(int fd)
{
    for (const struct change *change = changes; change < changes + change_count; change++)
        g_assert_true(pwrite(fd, &change->right, sizeof change->right, change->offset) ==
                      sizeof change->right);
}
