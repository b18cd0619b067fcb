/* Cancellation and exceptions run C++ destructors, wherever the thread is. */
#include "tests/behaviour/check.h"

#include <atomic>
#include <cxxabi.h>
#include <mutex>
#include <stdexcept>

namespace
{
std::atomic<int> destroyed;
std::atomic<bool> entered;
std::atomic<bool> requested;
channel idle;
void (*activity)();

struct witness {
    ~witness()
    {
        usleep(100);
        destroyed++;
    }
};

thread_local witness thread_witness;

void act_between_witnesses()
{
    witness outer;
    (void)&thread_witness;
    try {
        witness inner;
        activity();
    } catch (abi::__forced_unwind &) {
        destroyed++;
        throw;
    }
}

void cancel_during(void (*body)())
{
    activity = body;
    idle = unix_channel();
    pthread_t thread = start(act_between_witnesses);
    WAIT_UNTIL(entered);
    settle();
    CHECK_ZERO(pthread_cancel(thread));
    requested = true;
    CHECK(join(thread) == PTHREAD_CANCELED);
    CHECK_EQ(destroyed, 4);
}

void cancel_asynchronously()
{
    CHECK_ZERO(pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr));
    entered = true;
}
} // namespace

CASE(in_read)
{
    cancel_during([] {
        entered = true;
        expect(idle.near, "never");
    });
}
CASE(in_poll)
{
    cancel_during([] {
        entered = true;
        poll_one(idle.near, POLLIN, -1);
    });
}
CASE(in_sleep)
{
    cancel_during([] {
        entered = true;
        sleep_ms(FOREVER_MS);
    });
}
CASE(in_partial_write)
{
    cancel_during([] {
        entered = true;
        for (char *bytes = pattern(1 << 20);;)
            OK(write(idle.near, bytes, 1 << 20));
    });
}

CASE(in_condition_wait)
{
    static std::mutex mutex;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    cancel_during([] {
        std::lock_guard<std::mutex> guard(mutex);
        entered = true;
        for (;;)
            pthread_cond_wait(&condition, mutex.native_handle());
    });
    CHECK(mutex.try_lock());
}

CASE(in_a_handler_that_blocks)
{
    on_signal(
        SIGUSR1,
        [](int) {
            entered = true;
            pause_forever();
        },
        0);
    cancel_during([] { raise(SIGUSR1); });
}

CASE(deferred_until_a_cancellation_point)
{
    cancel_during([] {
        entered = true;
        while (!requested)
            sched_yield();
        pthread_testcancel();
    });
}

CASE(held_back_while_disabled)
{
    cancel_during([] {
        CHECK_ZERO(pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr));
        entered = true;
        while (!requested)
            CHECK_ZERO(poll(nullptr, 0, 1));
        CHECK_ZERO(pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr));
        pause_forever();
    });
}

CASE(asynchronous_in_a_computation)
{
    cancel_during([] {
        cancel_asynchronously();
        while (entered) {
        }
    });
}

CASE(asynchronous_in_a_mutex_wait)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    CHECK_ZERO(pthread_mutex_lock(&mutex));
    cancel_during([] {
        cancel_asynchronously();
        pthread_mutex_lock(&mutex);
    });
}

CASE(cancelled_reader_takes_nothing)
{
    cancel_during([] {
        entered = true;
        expect(idle.near, "never");
    });
    put(idle.far, "x");
    expect(idle.near, "x");
}

CASE(racing_with_the_start_of_a_wait)
{
    for (int round = 0; round < 300; round++) {
        pthread_t thread = start(pause_forever);
        if (round % 2)
            sched_yield();
        CHECK_ZERO(pthread_cancel(thread));
        CHECK(join(thread) == PTHREAD_CANCELED);
    }
}

MAIN_CASE(of_the_main_thread)
{
    static pthread_t main_thread = pthread_self();
    start([] {
        settle();
        CHECK_ZERO(pthread_cancel(main_thread));
        CHECK(join(main_thread) == PTHREAD_CANCELED);
        CHECK_EQ(destroyed, 1);
    });
    witness on_main;
    pause_forever();
}

CASE(exceptions_in_flight_are_per_thread)
{
    run_group(16, [](int index) {
        try {
            try {
                witness sleeps_while_unwinding;
                throw std::runtime_error(std::to_string(index));
            } catch (...) {
                sleep_ms(1);
                throw;
            }
        } catch (const std::runtime_error &error) {
            CHECK_EQ(std::stoi(error.what()), index);
        }
    });
}
