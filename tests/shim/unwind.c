/* Fuzzes the readers of unwind tables and notes. The object is one page, and a read outside it faults. */
#include "shim/patch/object.h"
#include "tests/shim/fuzz.h"

#include <sys/mman.h>

enum { ROUNDS = 5000, MOST_FUNCTIONS = 40, TEXT_BYTES = 1024 };
enum { LOAD, TABLE, NOTES, HEADER_COUNT };

static struct image {
    Elf64_Ehdr elf;
    Elf64_Phdr headers[HEADER_COUNT];
    uint8_t text[TEXT_BYTES];
    struct table {
        uint8_t version, encodings[3];
        int32_t all_rules;
        uint32_t count;
        struct function_entry entries[MOST_FUNCTIONS];
    } table;
    struct rules {
        uint32_t length, common_rules;
        int32_t start;
        uint32_t size;
    } rules[MOST_FUNCTIONS];
} * image;

static struct object object;
/* For each byte of text, the function that holds it. */
static struct range {
    uint8_t *start, *end;
} owners[TEXT_BYTES];

/* In the middle of all that a 32-bit offset can reach. */
static void map_image(void)
{
    const size_t reach = 1UL << 32;
    char *space = mmap(NULL, 2 * reach, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(space != MAP_FAILED, "8 GiB of address space");
    image = (struct image *)(space + reach);
    OK(mprotect(image, PAGE_BYTES, PROT_READ | PROT_WRITE));
}

static void add_function(uint8_t *start, size_t size)
{
    uint8_t *base = (uint8_t *)&image->table;
    struct rules *rules = &image->rules[image->table.count];
    *rules = (struct rules){sizeof *rules - sizeof rules->length, 1, start - (uint8_t *)&rules->start, size};
    image->table.entries[image->table.count++] =
        (struct function_entry){start - base, (uint8_t *)rules - base};
    for (size_t i = 0; i < size; i++)
        owners[start - image->text + i] = (struct range){start, start + size};
}

static Elf64_Phdr segment(uint32_t type, size_t at, size_t size)
{
    return (Elf64_Phdr){type, PF_R | PF_X, at, at, at, size, size, 4};
}

static void make_image(void)
{
    if (!image)
        map_image();
    memset(image, 0, PAGE_BYTES);
    memset(owners, 0, sizeof owners);
    image->elf = (Elf64_Ehdr){.e_phoff = offsetof(struct image, headers), .e_phnum = HEADER_COUNT};
    image->headers[LOAD] = segment(PT_LOAD, 0, PAGE_BYTES);
    image->headers[TABLE] = segment(PT_GNU_EH_FRAME, offsetof(struct image, table), sizeof image->table);
    image->table = (struct table){.version = 1, .encodings = {0x1b, 0x03, 0x3b}};
    for (size_t left = below(MOST_FUNCTIONS + 1), at = 0; left > 0; left--) {
        size_t gap = below(3), size = 1 + below(TEXT_BYTES / MOST_FUNCTIONS - 2);
        add_function(image->text + at + gap, size);
        at += gap + size;
    }
    object_at(image, &object);
}

static void damage(void *start, size_t size)
{
    for (size_t left = 1 + below(4); left > 0; left--)
        ((uint8_t *)start)[below(size)] = below(256);
}

/* Whatever the table holds, an answer must be a range around the address. Returns how many there were. */
static long ask_everywhere(void)
{
    struct functions functions;
    long answers = 0;
    if (!object_functions(&object, &functions))
        return 0;
    for (uint8_t *at = image->text, *start, *end; at < image->text + TEXT_BYTES; at += 1 + below(16)) {
        if (functions_find(&functions, at, &start, &end)) {
            CHECK(start <= at && at < end);
            answers++;
        }
    }
    return answers;
}

MAIN_CASE(sound_tables)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct functions functions;
        make_image();
        CHECK(object_functions(&object, &functions));
        for (int i = 0; i < TEXT_BYTES; i++) {
            struct range found;
            bool is_found = functions_find(&functions, image->text + i, &found.start, &found.end);
            CHECK_EQ(is_found, owners[i].start != NULL);
            CHECK(!is_found || (found.start == owners[i].start && found.end == owners[i].end));
        }
    }
}

MAIN_CASE(short_tables)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct functions functions;
        size_t size = below(sizeof image->table);
        make_image();
        image->headers[TABLE] = segment(PT_GNU_EH_FRAME, offsetof(struct image, table), size);
        CHECK_EQ(object_functions(&object, &functions),
                 size >=
                     offsetof(struct table, entries) + image->table.count * sizeof(struct function_entry));
    }
}

MAIN_CASE(damaged_rules)
{
    long answers = 0;
    for (int round = 0; round < ROUNDS; round++) {
        make_image();
        damage(&image->table, sizeof image->table + sizeof image->rules);
        answers += ask_everywhere();
    }
    CHECK(answers > ROUNDS);
}

/* The notes end where the page does. Only one that is whole may count as Go's. */
MAIN_CASE(damaged_notes)
{
    static const struct {
        Elf64_Nhdr header;
        char name[4], description[4];
    } notes[] = {{{4, 4, 3}, "GNU", "abc"}, {{4, 4, 4}, "Go", "abc"}};
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = 4 * (1 + below(sizeof notes / 4));
        make_image();
        image->headers[NOTES] = segment(PT_NOTE, PAGE_BYTES - size, size);
        char *at = memcpy((char *)image + PAGE_BYTES - size, notes, size);
        CHECK_EQ(object_is_go(&object), size >= sizeof notes - sizeof notes->description);
        damage(at, size);
        CHECK(!object_is_go(&object) || memmem(at, size, "Go", 3));
    }
}
