#include "shim/start/start.h"

#include "runtime/cpus.h"
#include "runtime/reactor.h"
#include "shim/io/descriptor.h"
#include "shim/libc.h"
#include "shim/patch/patch.h"
#include "shim/seed.h"
#include "shim/signal/signal.h"
#include "shim/start/obstacles.h"
#include "shim/start/report.h"
#include "shim/start/settings.h"
#include "shim/thread/bind.h"
#include "shim/thread/filter.h"
#include "shim/thread/stacks.h"

#include <sys/eventfd.h>

struct state state = {
    .magic = STATE_MAGIC,
    .layout = STATE_LAYOUT,
    .version = PACKAGE_VERSION,
    .thread_size = sizeof(struct thread),
    .carrier_size = sizeof(struct shim_carrier),
    .worker_size = sizeof(struct worker),
    .runtime_size = sizeof(struct runtime),
    .runtime = &runtime,
    .task_table = &task_table,
};

/* An alias, so that the shim's own uses bind to its own copy. */
extern EXPORTED struct state greenshim_state __attribute__((alias("state")));

bool is_green, has_tls_instruction;

static void count_retake(struct task *task)
{
    uintptr_t number = load_relaxed(&task->wait_object);
    if (load_relaxed(&task->wait_kind) == WAIT_CALL && number < CALL_NUMBERS)
        fetch_add(&state.handoffs_by_call[number], 1);
    if (runtime.seeded)
        seed_note_retake();
}

static bool tidy(void)
{
    bool has_no_router = router_stand_in();
    return stacks_tidy() || has_no_router;
}

static const struct host hooks = {
    .task_size = sizeof(struct thread),
    .carrier_size = sizeof(struct shim_carrier),
    .carrier_started = signal_prepare_carrier,
    .task_bound = thread_arrived,
    .task_exited = thread_exited,
    .interrupted = signal_ends_wait,
    .kick = signal_kick,
    .first_idle = router_idle,
    .tidy = tidy,
    .task_forgotten = thread_forgotten,
    .retaken = count_retake,
};

static void set_mode(enum mode mode)
{
    state.mode = mode;
    store_ordered(&is_green, mode == MODE_GREEN);
}

/* The counts are inherited by a fork, and are the parent's. */
static void claim_state(void)
{
    int pid = (int)sys(getpid);
    if (state.pid == pid)
        return;
    state.pid = pid;
    state.was_green = false;
    __builtin_memset(&state.earlier, 0, sizeof state - offsetof(struct state, earlier));
}

void shim_stay_native(const char *reason)
{
    struct text text = TEXT_IN(state.reason);
    text_add(&text, reason);
    set_mode(MODE_NATIVE);
    report_start();
}

/* Call with every signal blocked, when no other kernel thread is left. */
static void release_runtime(bool closes_fds)
{
    set_mode(MODE_DORMANT);
    report_unhide_file();
    hidden_release(closes_fds);
    patch_undo_traps();
}

static void tear_down(struct thread *main)
{
    runtime_stop();
    signals_release(main);
    actions_restore(false, false);
    if (state.has_net)
        net_set(false);
    stacks_release();
    runtime_sum_counters(&state.earlier);
    state.most_kernel_threads = GREATER(state.most_kernel_threads, runtime.pool.most_living);
    threads_release();
    runtime_release();
}

static const char *set_up(struct frame *frame, sigmask mask)
{
    state.has_net = net_set(true) && net_set(false);
    if (patch_calls(!state.has_net))
        return "the system does not allow libc's code to be patched";
    hidden_init();
    report_hide_file();
    struct runtime_settings wanted = {
        .workers = settings.workers ? (uint32_t)settings.workers : usable_cpus(),
        .seed = settings.seed,
        .has_tls_instruction = has_tls_instruction,
        .epoll_fd = hidden_adopt(sys(epoll_create1, EPOLL_CLOEXEC), reactor_renumber),
        .token_fd = hidden_adopt(sys(eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK), reactor_renumber),
        .host = hooks,
    };
    if (wanted.epoll_fd < 0 || wanted.token_fd < 0 || router_init())
        return "the limit on open files leaves no room for the runtime's own";
    if (runtime_init(&wanted) || !descriptors_init() || !stacks_init()) {
        runtime_release();
        return "there is no memory or no epoll watch for the runtime";
    }
    struct thread *main = thread_self();
    threads_init(main, frame);
    set_mode(MODE_GREEN);
    const char *obstacle = NULL;
    if (!signals_adopt(main, mask))
        obstacle = "this kernel's signal frames have an unknown layout";
    else if (runtime_start())
        obstacle = "the system allows no more kernel threads";
    if (obstacle) {
        kernel_set_mask(ALL_SIGNALS);
        tear_down(main);
    }
    return obstacle;
}

bool shim_start(struct frame *frame, bool needed)
{
    struct signal_setting setting = {0};
    sys(sigaltstack, NULL, &setting.altstack);
    if (setting.altstack.ss_flags & SS_ONSTACK) {
        if (needed)
            shim_stay_native("its first thread was started on an alternate signal stack");
        return false;
    }
    struct float_state floats; /* the decoder uses them */
    float_save(&floats);
    setting.mask = kernel_set_mask(ALL_SIGNALS);
    claim_state();
    const char *obstacle = obstacle_at_start();
    obstacle = obstacle ? obstacle : set_up(frame, setting.mask);
    float_restore(&floats, &floats.mode);
    if (obstacle) {
        release_runtime(true);
        shim_stay_native(obstacle);
        signal_setting_apply(&setting);
        return false;
    }
    state.was_green = true;
    report_start();
    task_unbind();
    return true;
}

long on_shim_start(struct call *call)
{
    (void)call;
    return 0;
}

_Noreturn void shim_stop_and_call(struct call *call, const char *reason)
{
    struct thread *main = call->self;
    thread_visit_first(main);
    kernel_set_mask(ALL_SIGNALS);
    struct signal_setting setting = signal_setting_of(main);
    if (call->vectors)
        main->trap_stack = NULL; /* it is in use */
    else
        frame_complete(call->frame);
    tear_down(main);
    release_runtime(true);
    if (reason) { /* the call may forbid every other */
        shim_stay_native(reason);
        report_silence();
        signal_setting_apply(&setting);
    }
    frame_set_result(call->frame, call_raw(call->nr, call->arg));
    if (!reason)
        signal_setting_apply(&setting);
    call_leave_dormant(call->frame, call->vectors);
}

void shim_forget(bool shares_fds, bool is_filtered)
{
    runtime_forget();
    if (is_filtered)
        report_silence();
    release_runtime(!shares_fds);
    if (is_filtered)
        shim_stay_native(OWN_FILTER);
    else
        claim_state();
}

long on_exit_group(struct call *call)
{
    if (!carrier_self()->restricted || filter_allows_report(call->self))
        report_exit();
    return call_quick(call);
}
