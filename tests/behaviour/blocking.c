/* Each blocking call wakes, is interrupted, restarts and is cancelled by its own rule. */
#include "tests/behaviour/calls.h"

static const struct blocking_call *call;
static struct scene scene;
static long result;
static int error;
static atomic_bool cleaned_up;

static void note_cleanup(void *unused)
{
    (void)unused;
    cleaned_up = true;
}

static void block(void)
{
    pthread_cleanup_push(note_cleanup, NULL);
    result = call->block(&scene);
    error = errno;
    pthread_cleanup_pop(0);
    scene.finished = true;
}

static pthread_t start_blocked(void)
{
    call = case_parameter;
    call->prepare(&scene);
    pthread_t thread = start(block);
    settle();
    CHECK(!scene.finished);
    return thread;
}

static void expect_success(pthread_t thread)
{
    CHECK(!scene.finished);
    call->release(&scene);
    join(thread);
    errno = error;
    CHECK(result > 0);
}

/* Neither signals that the thread does not handle nor another thread's handler disturb the call. */
static void wakes(void)
{
    on_signal(SIGUSR1, count_signal, 0);
    on_signal(SIGUSR2, SIG_IGN, 0);
    pthread_t thread = start_blocked();
    CHECK_ZERO(pthread_kill(thread, SIGUSR2));
    CHECK_ZERO(pthread_kill(thread, SIGWINCH));
    CHECK_ZERO(raise(SIGUSR1));
    sleep_ms(2);
    expect_success(thread);
}

static void meet_handler(int flags, int traits_that_go_on)
{
    on_signal(SIGUSR1, count_signal, flags);
    pthread_t thread = start_blocked();
    if (!(call->traits & traits_that_go_on)) {
        interrupt_and_join(thread, SIGUSR1);
        errno = error;
        FAILS(result, EINTR);
        CHECK(signals_counted() > 0);
        return;
    }
    for (int sent = 1; sent <= 3; sent++) {
        CHECK_ZERO(pthread_kill(thread, SIGUSR1));
        WAIT_UNTIL(signals_counted() == sent || scene.finished);
    }
    expect_success(thread);
}

static void plain_handler(void)
{
    meet_handler(0, NO_EINTR);
}

static void restarting_handler(void)
{
    meet_handler(SA_RESTART, NO_EINTR | RESTARTS);
}

static void cancel(void)
{
    pthread_t thread = start_blocked();
    CHECK_ZERO(pthread_cancel(thread));
    CHECK(join(thread) == PTHREAD_CANCELED);
    CHECK(cleaned_up);
}

static bool can_be_released(const struct blocking_call *candidate)
{
    return candidate->release != NULL;
}

static bool can_be_cancelled(const struct blocking_call *candidate)
{
    return !(candidate->traits & NO_CANCEL);
}

__attribute__((constructor)) static void add_cases(void)
{
    add_call_cases("wake", wakes, can_be_released);
    add_call_cases("interrupt", plain_handler, NULL);
    add_call_cases("restart", restarting_handler, NULL);
    add_call_cases("cancel", cancel, can_be_cancelled);
}
