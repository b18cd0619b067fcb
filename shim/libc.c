#include "shim/libc.h"

#include "runtime/arch/x86_64/cpu.h"
#include "shim/patch/patch.h"

#include <linux/rseq.h>
#include <sys/mman.h>

enum { RSEQ_SIGNATURE = 0x53053053, RSEQ_FIRST_SIZE = 32 };

/* From glibc 2.35. */
extern const ptrdiff_t __rseq_offset __attribute__((weak)); /* NOLINT: glibc's names */
extern const unsigned __rseq_size __attribute__((weak));    /* NOLINT */

struct libc libc;

static void *next_symbol(const char *name, const char *version)
{
    return version ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
}

void libc_resolve(void)
{
#define RESOLVE(name, version) libc.name = (typeof(name) *)next_symbol(#name, version);
    WRAPPED_FUNCTIONS(RESOLVE)
    libc.clone = next_symbol("__clone", NULL);
    libc.version = next_symbol("gnu_get_libc_version", NULL);
    store_release(&libc.is_resolved, true);
}

bool libc_learn_threads(void)
{
    /* What glibc tells debuggers about a field. */
    const struct {
        uint32_t bits, count, offset;
    } *tid = next_symbol("_thread_db_pthread_tid", NULL);
    if (tid)
        libc.tid_offset = libc.join_word_offset = tid->offset;
    return tid;
}

void libc_examine_mutex(void)
{
    if (!libc.has_plain_locks || !patch_is_libc_or_shim((uintptr_t)libc.pthread_mutex_lock) ||
        !patch_is_libc_or_shim((uintptr_t)libc.pthread_mutex_unlock))
        return;
    pthread_mutex_t trial = PTHREAD_MUTEX_INITIALIZER;
    libc.pthread_mutex_lock(&trial);
    libc.pthread_mutex_unlock(&trial);
    libc.has_simple_mutex = !trial.__data.__kind;
}

void libc_mark_no_rseq(void *area)
{
    ((struct rseq *)area)->cpu_id = RSEQ_CPU_ID_REGISTRATION_FAILED;
}

static bool is_rseq_free(void)
{
    static struct rseq trial;
    long error = sys(rseq, &trial, RSEQ_FIRST_SIZE, 0, RSEQ_SIGNATURE);
    if (!error)
        sys(rseq, &trial, RSEQ_FIRST_SIZE, RSEQ_FLAG_UNREGISTER, RSEQ_SIGNATURE);
    return error != -EINVAL && error != -EBUSY;
}

bool libc_give_up_rseq(void)
{
    unsigned size = &__rseq_size ? *(const volatile unsigned *)&__rseq_size : 0;
    if (!size)
        return is_rseq_free();
    void *area = (void *)(cpu_tls() + __rseq_offset);
    if (sys(rseq, area, GREATER(size, (unsigned)RSEQ_FIRST_SIZE), RSEQ_FLAG_UNREGISTER, RSEQ_SIGNATURE))
        return is_rseq_free();
    libc_mark_no_rseq(area);
    /* Through the kernel first, which tells whether the page is read-only without a fault. */
    uintptr_t page = (uintptr_t)&__rseq_size & -PAGE_BYTES;
    bool is_read_only = sys(getcpu, &__rseq_size) == -EFAULT;
    if (is_read_only && sys(mprotect, page, PAGE_BYTES, PROT_READ | PROT_WRITE))
        return true;
    *(volatile unsigned *)&__rseq_size = 0;
    if (is_read_only)
        sys(mprotect, page, PAGE_BYTES, PROT_READ);
    return true;
}

bool libc_owns_thread(void)
{
    return cpu_tls_int(libc.tid_offset) == sys(gettid);
}
