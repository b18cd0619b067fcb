/* The queues between pthreads, for TSan, under which Criterion cannot start. Tasks are marked with plain
 * accesses, so TSan sees whether each queue orders its handing over. */
#include "runtime/inject.h"
#include "runtime/ring.h"
#include "runtime/wheel.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { ITEMS = 50000, CONSUMERS = 2, BATCH = RING_SLOTS / 2, TIME_LIMIT = 60 };

static struct task tasks[ITEMS];
static struct ring ring;
static struct inject inject;
static struct wheel wheel;
static struct timer timers[ITEMS];
static uint64_t now;

static void consume(struct task *task)
{
    if (task)
        task->slice++;
}

static void ring_give(int i)
{
    while (!ring_push(&ring, &tasks[i]))
        consume(ring_pop(&ring));
    if (i % 3 == 0)
        consume(ring_pop(&ring));
}

static uint32_t ring_take(struct task **batch)
{
    return ring_take_half(&ring, batch);
}

static void inject_give(int i)
{
    inject_push(&inject, (struct task *[]){&tasks[i]}, 1);
}

static uint32_t inject_take_some(struct task **batch)
{
    return inject_length(&inject) ? inject_take(&inject, batch, 2) : 0;
}

/* A cancelled timer is the caller's again at once, whether or not it has fired. */
static void wheel_give(int i)
{
    struct timer *timer = &timers[i];
    wheel_add(&wheel, timer, &tasks[i], fetch_add(&now, 1 << WHEEL_TICK_SHIFT));
    if (i % 2)
        return;
    wheel_cancel(&wheel, timer);
    if (!timer->fired)
        consume(&tasks[i]);
    *timer = (struct timer){0};
}

static uint32_t wheel_take(struct task **batch)
{
    return wheel_expire(&wheel, load_relaxed(&now), batch, BATCH);
}

static const struct queue {
    const char *name;
    void (*give)(int);
    uint32_t (*take)(struct task **);
} queues[] = {
    {"ring", ring_give, ring_take},
    {"inject", inject_give, inject_take_some},
    {"wheel", wheel_give, wheel_take},
};

static bool all_given;

static void *drain(void *argument)
{
    const struct queue *queue = argument;
    for (;;) {
        struct task *batch[BATCH];
        bool last_call = load_acquire(&all_given);
        uint32_t count = queue->take(batch);
        if (!count && last_call)
            return NULL;
        while (count)
            consume(batch[--count]);
    }
}

static bool hands_out_each_task_once(const struct queue *queue)
{
    pthread_t consumers[CONSUMERS];
    all_given = false;
    for (int i = 0; i < CONSUMERS; i++)
        if (pthread_create(&consumers[i], NULL, drain, (void *)queue))
            return false;
    for (int i = 0; i < ITEMS; i++) {
        tasks[i].slice = 1;
        queue->give(i);
    }
    store_release(&all_given, true);
    for (int i = 0; i < CONSUMERS; i++)
        pthread_join(consumers[i], NULL);
    for (int i = 0; i < ITEMS; i++)
        if (tasks[i].slice != 2)
            return false;
    return true;
}

const char *__tsan_default_options(void)
{
    return "halt_on_error=1";
}

int main(void)
{
    alarm(TIME_LIMIT);
    wheel_init(&wheel, 0);
    size_t failed = 0;
    for (size_t i = 0; i < COUNT_OF(queues); i++) {
        if (hands_out_each_task_once(&queues[i]))
            continue;
        printf("FAIL %s lost or repeated a task\n", queues[i].name);
        failed++;
    }
    printf("%zu passed, %zu failed\n", COUNT_OF(queues) - failed, failed);
    return failed != 0;
}
