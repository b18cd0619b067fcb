#include "shim/thread/stacks.h"

#include "runtime/memory.h"
#include "shim/call.h"
#include "shim/patch/patch.h"
#include "shim/user.h"

#include <sys/mman.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

#define STACK_FLAGS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK)
#define READ_WRITE (PROT_READ | PROT_WRITE)

enum { BUCKET_BITS = 16, MOST_WARM = 2048, MOST_WITH_OWN_GUARD = 4096, LOOK_AHEAD = 8 };

struct stack {
    struct stack *next_warm;
    struct stack *next; /* in its bucket */
    uintptr_t base, tls;
    size_t size, guard;
    size_t owed;    /* bytes from the base that glibc has asked to give back */
    bool is_marked; /* its guard is a mark */
    bool is_vacant; /* set by its last thread, cleared under the bucket's lock */
    bool was_seen;  /* by the last tidying, as vacant or warm as it is now */
};

struct bucket {
    struct lock lock;
    struct stack *first;
};

static struct {
    struct bucket *buckets;
    struct slab slab;
    bool lacks_marks;
    struct lock lock OWN_LINE; /* for what follows */
    struct stack *warm;
    size_t warm_count, count;
} stacks;

bool stacks_init(void)
{
    stacks = (typeof(stacks)){.buckets = memory_take(sizeof(struct bucket) << BUCKET_BITS)};
    return stacks.buckets;
}

/* A stack is known by its top page, which holds the thread's TLS pointer. */
static uintptr_t key_of(const struct stack *stack)
{
    return (stack->base + stack->size - 1) / PAGE_BYTES;
}

static struct bucket *bucket_of(uintptr_t key)
{
    return &stacks.buckets[key * 0x9e3779b97f4a7c15ULL >> (64 - BUCKET_BITS)];
}

static struct stack **find(struct bucket *bucket, uintptr_t key)
{
    struct stack **link = &bucket->first;
    while (*link && key_of(*link) != key)
        link = &(*link)->next;
    return link;
}

static void enter(struct stack *stack)
{
    struct bucket *bucket = bucket_of(key_of(stack));
    stack->is_vacant = stack->was_seen = false;
    lock_acquire(&bucket->lock);
    stack->next = bucket->first;
    store_relaxed(&bucket->first, stack);
    lock_release(&bucket->lock);
}

static struct stack *take_out(uintptr_t base, size_t size)
{
    uintptr_t key = (base + size - 1) / PAGE_BYTES;
    struct bucket *bucket = bucket_of(key);
    if (!load_relaxed(&bucket->first))
        return NULL;
    lock_acquire(&bucket->lock);
    struct stack **link = find(bucket, key), *stack = *link;
    if (stack)
        store_relaxed(link, stack->next);
    lock_release(&bucket->lock);
    return stack;
}

struct stack *stack_occupy(uintptr_t tls)
{
    struct bucket *bucket = bucket_of(tls / PAGE_BYTES);
    lock_acquire(&bucket->lock);
    struct stack *stack = *find(bucket, tls / PAGE_BYTES);
    if (stack) {
        stack->tls = tls;
        stack->is_vacant = stack->was_seen = false;
    }
    lock_release(&bucket->lock);
    return stack;
}

void stack_vacated(struct stack *stack)
{
    store_release(&stack->is_vacant, true);
    runtime_request_tidying();
}

static void keep_warm(struct stack *stack)
{
    lock_acquire(&stacks.lock);
    stack->next_warm = stacks.warm;
    stacks.warm = stack;
    stacks.warm_count++;
    lock_release(&stacks.lock);
}

static void forget(struct stack *stack)
{
    fetch_sub(&stacks.count, 1);
    slab_give(&stacks.slab, stack);
}

/* Unmapping the middle of a shared mapping makes two, which the system may refuse. glibc would abort. */
static void unmap(struct stack *stack)
{
    if (sys(munmap, stack->base, stack->size) == 0) {
        forget(stack);
        return;
    }
    sys(madvise, stack->base, stack->size, MADV_DONTNEED);
    keep_warm(stack);
}

static struct stack *take_warm(size_t size)
{
    lock_acquire(&stacks.lock);
    struct stack **link = &stacks.warm;
    for (int i = 0; i < LOOK_AHEAD && *link && (*link)->size != size; i++)
        link = &(*link)->next_warm;
    struct stack *stack = *link && (*link)->size == size ? *link : NULL;
    if (stack) {
        *link = stack->next_warm;
        stacks.warm_count--;
    }
    lock_release(&stacks.lock);
    return stack;
}

/* Unmaps the warm stacks that were warm at the last call too, or all. Returns whether there were any. */
static bool cool(bool all)
{
    lock_acquire(&stacks.lock);
    bool any = stacks.warm;
    struct stack **link = &stacks.warm;
    stacks.warm_count = 0;
    for (; !all && *link && !(*link)->was_seen; link = &(*link)->next_warm, stacks.warm_count++)
        (*link)->was_seen = true;
    struct stack *cold = *link;
    *link = NULL;
    lock_release(&stacks.lock);
    for (struct stack *next; cold; cold = next) {
        next = cold->next_warm;
        unmap(cold);
    }
    return any;
}

/* Returns whether it is still owed anything. */
static bool pay_debt(struct stack *stack, bool at_once)
{
    if (!load_acquire(&stack->is_vacant) || !stack->owed)
        return false;
    if (stack->was_seen || at_once) {
        sys(madvise, stack->base, stack->owed, MADV_DONTNEED);
        stack->owed = 0;
    }
    stack->was_seen = true;
    return stack->owed;
}

static bool pay_debts(bool at_once)
{
    bool more = false;
    for (struct bucket *bucket = stacks.buckets;
         load_relaxed(&stacks.count) && bucket < stacks.buckets + (1 << BUCKET_BITS); bucket++) {
        if (!load_relaxed(&bucket->first))
            continue;
        lock_acquire(&bucket->lock);
        for (struct stack *stack = bucket->first; stack; stack = stack->next)
            more |= pay_debt(stack, at_once);
        lock_release(&bucket->lock);
    }
    return more;
}

bool stacks_tidy(void)
{
    size_t before = load_relaxed(&stacks.count);
    bool was_new = load_relaxed(&stacks.warm) && !load_relaxed(&stacks.warm)->was_seen;
    cool(false);
    return pay_debts(false) || was_new ||
           (load_relaxed(&stacks.warm) && load_relaxed(&stacks.count) < before);
}

void stacks_release(void)
{
    cool(true);
    pay_debts(true);
}

static long map_stack(struct call *call)
{
    size_t size = call->arg[1];
    struct stack *stack = take_warm(size);
    if (stack) { /* glibc expects its thread descriptor to be zero, and fills in the rest itself */
        __builtin_memset((void *)stack->tls, 0, stack->base + size - stack->tls);
    } else {
        bool is_marked =
            load_relaxed(&stacks.count) >= MOST_WITH_OWN_GUARD && !load_relaxed(&stacks.lacks_marks);
        long base =
            is_marked ? sys(mmap, NULL, size, READ_WRITE, STACK_FLAGS | MAP_NORESERVE, -1) : call_quick(call);
        stack = sys_failed(base) ? NULL : slab_take(&stacks.slab, sizeof *stack);
        if (!stack) {
            if (is_marked && !sys_failed(base))
                sys(mprotect, base, size, PROT_NONE);
            return base;
        }
        *stack = (struct stack){.base = base, .size = size, .is_marked = is_marked};
        fetch_add(&stacks.count, 1);
    }
    enter(stack);
    call->self->new_stack = stack;
    return (long)stack->base;
}

/* Where there is no net, the loader's mappings bring code that must be patched before it runs. */
static void patch_if_object(const struct call *call, long start)
{
    const ElfW(Ehdr) *header = (const void *)(start - call->arg[5]);
    uint32_t magic;
    if ((int)call->arg[4] >= 0 && call->arg[3] & MAP_DENYWRITE && user_load32(&magic, header) &&
        !__builtin_memcmp(&magic, ELFMAG, SELFMAG))
        patch_new_object(header);
}

long on_mmap(struct call *call)
{
    bool is_stack = call->self->is_creating && !call->arg[0] && (int)call->arg[2] == PROT_NONE &&
                    (int)call->arg[3] == STACK_FLAGS;
    long result = is_stack ? map_stack(call) : call_kernel(call);
    if (unlikely(result == -ENOMEM) && cool(true))
        result = is_stack ? map_stack(call) : call_kernel(call);
    if (unlikely(call->arg[2] & PROT_EXEC) && !state.has_net && call->vectors && !sys_failed(result))
        patch_if_object(call, result);
    return result;
}

static long set_guard(struct stack *stack, size_t guard, int protection)
{
    if (stack->is_marked && !stack->guard && protection == READ_WRITE) {
        long error = sys(madvise, stack->base, guard, MADV_GUARD_INSTALL);
        if (!error)
            return 0;
        store_relaxed(&stacks.lacks_marks, error == -EINVAL);
    }
    if (stack->is_marked || stack->guard) { /* afresh, as glibc thinks it is */
        long base = sys(mmap, stack->base, stack->size, PROT_NONE, STACK_FLAGS | MAP_FIXED, -1);
        if (sys_failed(base))
            return base;
        stack->is_marked = false;
    }
    return sys(mprotect, stack->base + guard, stack->size - guard, protection);
}

long on_mprotect(struct call *call)
{
    struct stack *stack = call->self->new_stack;
    if (likely(!stack) || call->arg[0] + call->arg[1] != (long)(stack->base + stack->size))
        return call_kernel(call);
    call->self->new_stack = NULL;
    size_t guard = call->arg[0] - stack->base;
    int protection = (int)call->arg[2];
    long error = guard == stack->guard && protection == READ_WRITE ? 0 : set_guard(stack, guard, protection);
    if (error || protection != READ_WRITE) /* not one to keep */
        forget(take_out(stack->base, stack->size));
    else
        stack->guard = guard;
    return error;
}

/* Only glibc blocks SIGCANCEL, which it does when a thread has run its last code. */
long on_madvise(struct call *call)
{
    struct thread *self = call->self;
    struct stack *stack = self->stack;
    if (!stack || (int)call->arg[2] != MADV_DONTNEED || (uintptr_t)call->arg[0] != stack->base ||
        !(self->mask & SIGNAL_BIT(SIGCANCEL)))
        return call_kernel(call);
    stack->owed = call->arg[1];
    return 0;
}

long on_munmap(struct call *call)
{
    struct stack *stack = take_out(call->arg[0], call->arg[1]);
    if (likely(!stack))
        return call_kernel(call);
    if (stack->base != (uintptr_t)call->arg[0] || stack->size != (size_t)call->arg[1] || !stack->tls) {
        forget(stack);
        return call_kernel(call);
    }
    stack->was_seen = false;
    if (load_relaxed(&stacks.warm_count) < MOST_WARM)
        keep_warm(stack);
    else
        unmap(stack);
    runtime_request_tidying();
    return 0;
}
