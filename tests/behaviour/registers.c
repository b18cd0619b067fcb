/* What a system call keeps: registers, flags, the red zone and floating-point state. x86-64 only. */
#include "tests/behaviour/check.h"

#include <immintrin.h>
#include <sys/mman.h>

enum {
    THREADS = 8,
    ROUNDS = 20,
    PAGE = 4096,
    ROUNDING_SHIFT = 13,
    X87_ROUNDING_SHIFT = 10,
    ROUNDING_MODES = 4
};
static const struct timespec nap = {0, 100000};
static atomic_bool done;

/* Sleeps between two pieces of assembly. rax holds the number, and the call clobbers only rax, rcx and r11.
 */
#define AROUND_SLEEP(before, after) before "; mov $35, %%eax; syscall; " after
#define SLEEP_INPUTS "D"(&nap), "S"(0L)
#define SLEEP_CLOBBERS "rax", "rcx", "r11", "cc", "memory"

static void keep_general_registers(int index)
{
    for (long round = 0; round < ROUNDS; round++) {
        long value = index * 1000L + round;
        long sum = value;
        unsigned char carry;
        __asm__ volatile(AROUND_SLEEP("mov %0, %%r8; mov %0, %%r9; mov %0, %%r10; stc",
                                      "setc %1; add %%r8, %0; add %%r9, %0; add %%r10, %0; add %%rsi, %0")
                         : "+d"(sum), "=&b"(carry)
                         : SLEEP_INPUTS
                         : "r8", "r9", "r10", SLEEP_CLOBBERS);
        CHECK_EQ(sum, 4 * value);
        CHECK_EQ(carry, 1);
    }
}

CASE(general_registers_and_flags)
{
    run_group(THREADS, keep_general_registers);
}

static void keep_red_zone(int index)
{
    long sum = index;
    __asm__ volatile(AROUND_SLEEP("sub $256, %%rsp; mov %0, -8(%%rsp); mov %0, -128(%%rsp)",
                                  "add -8(%%rsp), %0; add -128(%%rsp), %0; add $256, %%rsp")
                     : "+d"(sum)
                     : SLEEP_INPUTS
                     : SLEEP_CLOBBERS);
    CHECK_EQ(sum, 3 * index);
}

CASE(red_zone)
{
    run_group(THREADS, keep_red_zone);
}

#define KEEPS_VECTOR(move, name, size)                                                                       \
    do {                                                                                                     \
        char in[size];                                                                                       \
        char out[size];                                                                                      \
        memset(in, index + 1, size);                                                                         \
        __asm__ volatile(AROUND_SLEEP(move " %1, %%" name, move " %%" name ", %0")                           \
                         : "=m"(out)                                                                         \
                         : "m"(in), SLEEP_INPUTS                                                             \
                         : "xmm1", "xmm15", SLEEP_CLOBBERS);                                                 \
        CHECK_ZERO(memcmp(in, out, size));                                                                   \
    } while (0)

static void keep_vectors(int index)
{
    for (int round = 0; round < ROUNDS; round++) {
        KEEPS_VECTOR("movdqu", "xmm1", 16);
        if (__builtin_cpu_supports("avx"))
            KEEPS_VECTOR("vmovdqu", "ymm15", 32);
        if (__builtin_cpu_supports("avx512f"))
            KEEPS_VECTOR("vmovdqu64", "zmm31", 64);
    }
}

CASE(vector_registers)
{
    run_group(THREADS, keep_vectors);
}

static void keep_x87_stack(int index)
{
    int out;
    __asm__ volatile(AROUND_SLEEP("fildl %1", "fistpl %0")
                     : "=m"(out)
                     : "m"(index), SLEEP_INPUTS
                     : "st", SLEEP_CLOBBERS);
    CHECK_EQ(out, index);
}

CASE(x87_stack)
{
    run_group(THREADS, keep_x87_stack);
}

static unsigned short x87_control(void)
{
    unsigned short control;
    __asm__ volatile("fnstcw %0" : "=m"(control));
    return control;
}

static void set_rounding(unsigned mode)
{
    unsigned short control = (x87_control() & ~(3U << X87_ROUNDING_SHIFT)) | mode << X87_ROUNDING_SHIFT;
    __asm__ volatile("fldcw %0" : : "m"(control));
    _MM_SET_ROUNDING_MODE(mode << ROUNDING_SHIFT);
}

static void expect_rounding(unsigned mode)
{
    CHECK_EQ(_MM_GET_ROUNDING_MODE() >> ROUNDING_SHIFT, mode);
    CHECK_EQ(x87_control() >> X87_ROUNDING_SHIFT & 3, mode);
}

static void round_in_handler(int number)
{
    expect_rounding(0);
    set_rounding(1);
    usleep(10);
    count_signal(number);
}

static void keep_rounding(int index)
{
    expect_rounding(2);
    set_rounding(index % ROUNDING_MODES);
    for (int round = 0; round < ROUNDS; round++) {
        usleep(100);
        expect_rounding(index % ROUNDING_MODES);
        CHECK_ZERO(raise(SIGUSR1));
        expect_rounding(index % ROUNDING_MODES);
    }
}

CASE(rounding_mode_is_inherited_and_private)
{
    on_signal(SIGUSR1, round_in_handler, 0);
    set_rounding(2);
    run_group(THREADS, keep_rounding);
    expect_rounding(2);
}

static void add_halves(void)
{
    double sum = 0;
    long count = 0;
    for (; !done; count++)
        sum += 0.5;
    CHECK_EQ(sum * 2, count);
}

static void spoil_vectors(int number)
{
    __asm__ volatile("pcmpeqd %%xmm0, %%xmm0; pcmpeqd %%xmm1, %%xmm1" : : : "xmm0", "xmm1");
    usleep(10);
    count_signal(number);
}

CASE(computation_survives_handlers_that_block)
{
    on_signal(SIGUSR1, spoil_vectors, 0);
    pthread_t adder = start(add_halves);
    for (int sent = 1; sent <= ROUNDS; sent++) {
        CHECK_ZERO(pthread_kill(adder, SIGUSR1));
        WAIT_UNTIL(signals_counted() == sent);
    }
    done = true;
    join(adder);
}

/* mov %edi,%eax; mov %rsi,%rdi; mov %rdx,%rsi; syscall; ret */
static const unsigned char generated_code[] = {0x89, 0xf8, 0x48, 0x89, 0xf7, 0x48,
                                               0x89, 0xd6, 0x0f, 0x05, 0xc3};

static void call_generated_code(int unused)
{
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    long (*call)(int, const void *, const void *) = page;
    sigset_t all;
    (void)unused;
    memcpy(page, generated_code, sizeof generated_code);
    OK(mprotect(page, PAGE, PROT_READ | PROT_EXEC));
    CHECK_EQ(call(SYS_gettid, NULL, NULL), gettid());
    sigfillset(&all);
    CHECK_ZERO(pthread_sigmask(SIG_BLOCK, &all, NULL));
    CHECK_ZERO(call(SYS_nanosleep, &nap, NULL));
    CHECK_EQ(call(-1, NULL, NULL), -ENOSYS);
}

CASE(calls_from_generated_code)
{
    run_group(THREADS, call_generated_code);
}
