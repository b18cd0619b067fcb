/* SEED=N sequence run: directs the actors through one sequence, and prints a line for each step. */
#include "tests/differential/operations.h"

enum { STEPS = 2000, PATIENCE_US = 200 };

static struct actor {
    pthread_t thread;
    sem_t go;
} actors[ACTORS];
static sem_t finished;
static const struct operation *operation; /* NULL asks an actor only to take its signals. */
static struct step step;
static long result;
static int error;
static unsigned long handlers;

static void take(sem_t *semaphore)
{
    OK(TEMP_FAILURE_RETRY(sem_wait(semaphore)));
}

static void act(int index)
{
    actors[index].thread = pthread_self();
    for (;;) {
        OK(sem_post(&finished));
        take(&actors[index].go);
        /* Changing the mask also runs the handlers of any signals that are on their way. */
        unblock_signal(RESCUE_SIGNAL);
        if (!operation || operation->waiting == RETURNS)
            block_signal(RESCUE_SIGNAL);
        if (operation) {
            result = operation->perform(&step);
            error = result < 0 ? errno : 0;
            handlers = handlers_run();
        }
        block_signal(RESCUE_SIGNAL);
    }
}

static bool finishes_soon(void)
{
    long due = clock_ns(CLOCK_MONOTONIC) + PATIENCE_US * 1000L;
    return sem_clockwait(&finished, CLOCK_MONOTONIC,
                         &(struct timespec){due / 1000000000, due % 1000000000}) == 0;
}

/* Gives whether the step was fed, in which case nothing but that input may wake it. */
static bool direct(struct actor *actor, bool may_feed)
{
    int feeder = may_feed && operation->waiting == READS ? feeder_of(step.fd) : -1;
    OK(sem_post(&actor->go));
    bool done = finishes_soon();
    bool fed = feeder >= 0 && write(feeder, "8 bytes", 8) > 0;
    if (!done && (fed || operation->waiting == RETURNS))
        take(&finished);
    else
        for (; !done; done = finishes_soon())
            CHECK_ZERO(pthread_kill(actor->thread, RESCUE_SIGNAL));
    return fed;
}

static void let_take_signals(struct actor *actor)
{
    operation = NULL;
    OK(sem_post(&actor->go));
    take(&finished);
}

static void make_step(int number)
{
    static const size_t sizes[] = {0, 1, 7, 8, 8, 100, 100, 4096, 5000, 70000, 400000};
    int index = (int)(random() % ACTORS);
    struct actor *other = &actors[random() % ACTORS];
    operation = choose_operation(random());
    step = (struct step){.other_actor = other->thread};
    step.fd = FIRST_SLOT + random() % SLOTS;
    step.other_fd = FIRST_SLOT + random() % SLOTS;
    step.size = sizes[random() % LENGTH(sizes)];
    step.choice = random();
    printf("%d: thread %d %s fd %d other %d size %zu choice %u", number, index, operation->name, step.fd,
           step.other_fd, step.size, step.choice);
    fflush(stdout);
    bool fed = direct(&actors[index], random() % 4 != 0);
    printf("%s = %ld %s detail %lx handlers %lx\n", fed ? " fed" : "", result,
           error ? strerrorname_np(error) : "-", step.detail, handlers);
    let_take_signals(other);
}

static void ignore(int number)
{
    (void)number;
}

MAIN_CASE(run)
{
    const char *seed = getenv("SEED");
    srandom(seed ? strtoul(seed, NULL, 10) : 1);
    closefrom(3);
    prepare_operations();
    on_signal(RESCUE_SIGNAL, ignore, 0);
    block_signal(RESCUE_SIGNAL);
    start_group(ACTORS, act);
    for (int i = 0; i < ACTORS; i++)
        take(&finished);
    for (int number = 0; number < STEPS; number++)
        make_step(number);
}
