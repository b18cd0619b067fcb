/* sites LIBRARY STUBS: patches a copy of the library as if it were libc, for compare.py to judge.
 *
 * Prints `CALL START STUB` for each site, as addresses in the library; the last two are 0 where no jump fits.
 * Writes the stubs to a file, and fails unless each jump leads to its stub and can be taken out again. */
#include "shim/arch/x86_64/site.h"
#include "shim/patch/object.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { STUBS_AT = 1 << 30, MOST_STUBS = 1 << 16, OPCODE_JUMP = 0xe9 };

static struct object object;
static struct stub *stubs;
static size_t count;

static void read_at(int fd, void *to, size_t size, off_t offset)
{
    if (pread(fd, to, size, offset) != (ssize_t)size)
        errx(EXIT_FAILURE, "the library is cut short");
}

static void load(const char *path)
{
    Elf64_Ehdr elf;
    int fd = open(path, O_RDONLY);
    char *base = mmap(NULL, STUBS_AT + MOST_STUBS * sizeof *stubs, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (fd < 0 || base == MAP_FAILED)
        err(EXIT_FAILURE, "%s", path);
    read_at(fd, &elf, sizeof elf, 0);
    for (size_t i = 0; i < elf.e_phnum; i++) {
        Elf64_Phdr header;
        read_at(fd, &header, sizeof header, elf.e_phoff + i * sizeof header);
        if (header.p_type != PT_LOAD)
            continue;
        if (header.p_vaddr + header.p_filesz > STUBS_AT)
            errx(EXIT_FAILURE, "the library is too large");
        read_at(fd, base + header.p_vaddr, header.p_filesz, header.p_offset);
    }
    object_at(base, &object);
    stubs = (struct stub *)(base + STUBS_AT);
}

static uintptr_t in_library(const void *address)
{
    return address ? (uintptr_t)address - object.base : 0;
}

static void add_site(const struct site *site, void *unused)
{
    (void)unused;
    if (count == MOST_STUBS)
        errx(EXIT_FAILURE, "too many sites");
    struct stub *stub = &stubs[count++];
    stub_build(stub, site, stubs);
    printf("%lx %lx %lx\n", in_library(site->call), in_library(site->start),
           in_library(site->start ? stub->code : NULL));
}

static void find_sites(void)
{
    struct functions functions;
    if (!object.text || !object_functions(&object, &functions))
        return;
    for (uint8_t *at = object.text, *start, *end; (at = site_next_candidate(at, object.text_end)); at++) {
        if (functions_find(&functions, at, &start, &end)) {
            sites_in_function(start, end, add_site, NULL);
            at = end - 1;
        }
    }
}

static void install_and_remove(bool seal)
{
    size_t size = object.text_end - object.text;
    void *before = memcpy(malloc(size), object.text, size);
    for (size_t i = 0; i < count; i++)
        stub_install(&stubs[i], seal);
    for (struct stub *stub = stubs; stub < stubs + count; stub++) {
        const uint8_t *after = stub->start + JUMP_BYTES;
        if (!stub->is_trap && (*stub->start != OPCODE_JUMP || after + ((int32_t *)after)[-1] != stub->code))
            errx(EXIT_FAILURE, "no jump to the stub at %lx", in_library(stub->start));
    }
    for (size_t i = 0; i < count; i++)
        stub_remove(&stubs[i]);
    if (memcmp(before, object.text, size) != 0)
        errx(EXIT_FAILURE, "the text is not restored");
    free(before);
}

static void write_stubs(const char *path)
{
    enum { OPCODE_NOP = 0x90 };
    FILE *file = fopen(path, "w");
    if (!file)
        err(EXIT_FAILURE, "%s", path);
    /* What is not code becomes no-ops, which keep a disassembler in step. */
    for (struct stub *stub = stubs; stub < stubs + count; stub++)
        for (size_t i = 0; i < sizeof *stub; i++)
            putc(i < sizeof stub->code && !stub->is_trap ? stub->code[i] : OPCODE_NOP, file);
    if (fclose(file))
        err(EXIT_FAILURE, "%s", path);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: sites LIBRARY STUBS");
    load(argv[1]);
    find_sites();
    if (count) {
        install_and_remove(false);
        install_and_remove(true);
    }
    write_stubs(argv[2]);
    return EXIT_SUCCESS;
}
