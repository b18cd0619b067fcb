#include "shim/patch/patch.h"

#include "runtime/clock.h"
#include "runtime/lock.h"
#include "shim/arch/x86_64/frame.h"
#include "shim/arch/x86_64/site.h"
#include "shim/libc.h"
#include "shim/state.h"

#include "runtime/arch/x86_64/syscall.h"

#include <sys/mman.h>

enum { MOST_SETS = 256, REACH = 1 << 30, NEARBY = 64 * 1024 };

/* The stubs for one object, in address order. Executable, and never writable once it is. */
struct set {
    void (*entry)(void);
    size_t count, capacity, bytes;
    uint8_t *text, *text_end;
    bool is_libc;
    struct stub stubs[] __attribute__((aligned(64)));
};

static struct {
    struct object libc;
    struct set *sets[MOST_SETS]; /* the first is for thread creation */
    size_t count;
    bool is_whole, has_traps;
    bool has_had_traps; /* so this may be a forked child, whose loader's lock a vanished thread holds */
    struct lock lock;
} patches;

/* Tries the kernel's choice, which is usually beside the libraries, and then ever further below the text. */
static struct set *set_near(const struct object *object, size_t capacity)
{
    size_t bytes = ROUND_UP(sizeof(struct set) + capacity * sizeof(struct stub), PAGE_BYTES);
    for (uintptr_t below = 0; below < REACH; below = below ? 2 * below : 1 << 20) {
        uintptr_t hint = below ? ((uintptr_t)object->text - below) & -PAGE_BYTES : 0;
        long at = sys(mmap, hint, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (sys_failed(at))
            return NULL;
        if (__builtin_labs(at - (long)object->text) < REACH || object->text != patches.libc.text) {
            struct set *set = (struct set *)at;
            *set = (struct set){syscall_entry,
                                0,
                                capacity,
                                bytes,
                                object->text,
                                object->text_end,
                                object->text == patches.libc.text};
            return set;
        }
        sys(munmap, at, bytes);
    }
    return NULL;
}

/* The text stays executable throughout, so a refusal leaves it as it was. */
static long rewrite(const struct set *set, bool install)
{
    if (!set->count)
        return 0;
    const struct stub *last = &set->stubs[set->count - 1];
    uintptr_t from = (uintptr_t)set->stubs[0].start & -PAGE_BYTES;
    size_t size = (uintptr_t)last->start + last->displaced + SYSCALL_BYTES - from;
    long error = sys(mprotect, from, size, PROT_READ | PROT_WRITE | PROT_EXEC);
    if (error)
        return error;
    for (size_t i = 0; i < set->count; i++) {
        if (install)
            stub_install(&set->stubs[i], patches.has_traps);
        else
            stub_remove(&set->stubs[i]);
    }
    return sys(mprotect, from, size, PROT_READ | PROT_EXEC);
}

static long commit(struct set *set)
{
    long error = patches.count == MOST_SETS ? -ENOMEM : 0;
    if (!error && set->count)
        error = sys(mprotect, set, set->bytes, PROT_READ | PROT_EXEC);
    if (!error)
        error = rewrite(set, true);
    if (error || !set->count) {
        sys(munmap, set, set->bytes);
        return error;
    }
    patches.sets[patches.count] = set;
    store_release(&patches.count, patches.count + 1);
    return 0;
}

/* Only libc's code is known to be a compiler's, with nothing live in the flags or the wide registers.
 * Elsewhere a site traps, which keeps all of them. */
static void add_site(const struct site *site, void *context)
{
    struct set *set = context;
    bool jumps = site->start && set->is_libc;
    *(jumps ? &state.patched_sites : &state.unpatched_sites) += 1;
    if ((jumps || patches.has_traps) && set->count < set->capacity)
        stub_build(&set->stubs[set->count++], jumps ? site : &(struct site){.call = site->call}, &set->entry);
}

static bool find_near_clone(int number, struct site *site)
{
    uint8_t *clone = (uint8_t *)libc.clone, *end = patches.libc.text_end;
    return site_by_pattern(clone, LESSER(clone + NEARBY, end), number, site) ||
           site_by_pattern(patches.libc.text, end, number, site);
}

long patch_thread_creation(void)
{
    struct site sites[2];
    if (!object_containing(libc.version, &patches.libc) || !find_near_clone(SYS_clone, &sites[0]))
        return -ENOENT;
    size_t count = 1 + find_near_clone(SYS_clone3, &sites[1]);
    struct set *set = set_near(&patches.libc, count);
    if (!set)
        return -ENOMEM;
    size_t first = count == 2 && sites[1].call < sites[0].call;
    for (size_t i = 0; i < count; i++)
        add_site(&sites[i ^ first], set);
    return commit(set);
}

static long patch_object(const struct object *object)
{
    enum { LIBC_SITES = 1024 }; /* spares libc a scan for counting; pages that stay unused cost nothing */
    struct functions functions;
    if (!object_functions(object, &functions))
        return object->text == patches.libc.text ? -ENOENT : 0;
    size_t capacity = object->text == patches.libc.text ? 4 * LIBC_SITES : 0;
    for (uint8_t *at = object->text;
         object->text != patches.libc.text && (at = site_next_candidate(at, object->text_end)); at++)
        capacity++;
    if (!capacity)
        return 0;
    struct set *set = set_near(object, capacity);
    if (!set)
        return -ENOMEM;
    for (uint8_t *at = object->text, *start, *end; (at = site_next_candidate(at, object->text_end)); at++) {
        if (!functions_find(&functions, at, &start, &end) || start < object->text || end > object->text_end)
            continue;
        sites_in_function(start, end, add_site, set);
        at = end - 1;
    }
    return commit(set);
}

static bool patch_other_object(const struct object *object, void *context)
{
    long *error = context;
    bool is_ours = object->text <= (uint8_t *)syscall_entry && (uint8_t *)syscall_entry < object->text_end;
    bool is_vdso =
        object->text <= (uint8_t *)clock_fast_source && (uint8_t *)clock_fast_source < object->text_end;
    if (object->text && object->text != patches.libc.text && !is_ours && !is_vdso)
        *error = patch_object(object);
    return *error;
}

static void undo_all_but_first(void)
{
    while (patches.count > 1)
        rewrite(patches.sets[--patches.count], false); /* the stubs stay, since a frame may be in one */
    patches.is_whole = patches.has_traps = false;
    state.patched_sites = patches.sets[0]->count;
    state.unpatched_sites = 0;
}

long patch_calls(bool everything)
{
    if (patches.is_whole && patches.has_traps == everything)
        return 0;
    undo_all_but_first();
    patches.has_traps = everything;
    long error = patch_object(&patches.libc);
    if (!error && everything)
        (patches.has_had_traps ? objects_visit_unlocked : objects_visit)(patch_other_object, &error);
    patches.has_had_traps |= everything;
    patches.is_whole = !error;
    return error;
}

void patch_new_object(const void *header)
{
    struct object object;
    object_at(header, &object);
    lock_acquire(&patches.lock);
    patch_object(&object);
    lock_release(&patches.lock);
}

void patch_undo_traps(void)
{
    if (patches.has_traps)
        undo_all_but_first();
}

/* The stub whose displaced instructions or `syscall` hold `pc`. */
static const struct stub *stub_covering(uintptr_t pc)
{
    for (size_t i = load_acquire(&patches.count); i-- > 0;) {
        const struct set *set = patches.sets[i];
        if (pc < (uintptr_t)set->text || pc >= (uintptr_t)set->text_end)
            continue;
        size_t low = 0, high = set->count;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if ((uintptr_t)set->stubs[middle].start <= pc)
                low = middle + 1;
            else
                high = middle;
        }
        if (low && pc - (uintptr_t)set->stubs[low - 1].start <= set->stubs[low - 1].displaced)
            return &set->stubs[low - 1];
    }
    return NULL;
}

uintptr_t patch_origin_of(uintptr_t pc)
{
    for (size_t i = load_acquire(&patches.count); i-- > 0;) {
        const struct set *set = patches.sets[i];
        size_t index = (pc - (uintptr_t)set->stubs) / sizeof(struct stub);
        if (index < set->count)
            return stub_origin(&set->stubs[index], pc);
    }
    return pc;
}

uintptr_t patch_resume_point(uintptr_t pc)
{
    const struct stub *stub = stub_covering(pc);
    return stub && !stub->is_trap ? (uintptr_t)stub->code + (pc - (uintptr_t)stub->start) : pc;
}

bool patch_is_trap(uintptr_t pc)
{
    const struct stub *stub = patches.has_traps ? stub_covering(pc) : NULL;
    return stub && pc == (uintptr_t)stub->start + stub->displaced;
}

static bool is_in_libc(uintptr_t pc)
{
    return pc >= (uintptr_t)patches.libc.text && pc < (uintptr_t)patches.libc.text_end;
}

bool patch_is_libc_or_shim(uintptr_t pc)
{
    return is_in_libc(pc) || (pc >= (uintptr_t)__ehdr_start && pc < (uintptr_t)_etext);
}

bool patch_is_libc_wrapper(uintptr_t pc)
{
    enum { SYSCALL_FUNCTION_BYTES = 64 };
    return is_in_libc(pc) && pc - (uintptr_t)libc.syscall >= SYSCALL_FUNCTION_BYTES;
}
