#include "shim/arch/x86_64/frame.h"

#define LABEL(name) extern const char name[] __attribute__((visibility("hidden")))
LABEL(entry_done);
LABEL(exit_begin);
LABEL(exit_jump);
LABEL(exit_attend);
LABEL(exit_attend_inside);
LABEL(leave_again);
LABEL(leave_done);
LABEL(interruptible_begin);
LABEL(interruptible_end);
LABEL(user_begin);
LABEL(user_fault);

_Static_assert(offsetof(struct clone_plan, keep_until) == 88, "entry.S reads this structure");

#define IS_BETWEEN(frame, from, to) ((frame)->rip >= (uintptr_t)(from) && (frame)->rip < (uintptr_t)(to))

/* The two ways out look at the attention bits and then load registers from memory that stays intact, so a
 * signal that comes too late for the look can send them back to it. */
bool frame_settle(struct frame *frame, bool inside)
{
    if (IS_BETWEEN(frame, interruptible_begin, interruptible_end)) {
        frame->rax = frame->rcx == (long)interruptible_end ? RESTART_IF_ASKED : RESTART_ALWAYS;
        frame->rip = (uintptr_t)interruptible_end;
        return true;
    }
    if (inside || IS_BETWEEN(frame, syscall_entry, entry_done))
        return true;
    if (frame->rip == (uintptr_t)exit_jump) {
        frame->rip = frame->rcx;
        return false;
    }
    if (IS_BETWEEN(frame, exit_begin, exit_attend_inside))
        frame->rip = (uintptr_t)exit_attend;
    else if (IS_BETWEEN(frame, leave_shim, leave_done))
        frame->rip = (uintptr_t)leave_again;
    else
        return false;
    return true;
}

bool frame_recover(struct frame *frame)
{
    if (!IS_BETWEEN(frame, user_begin, user_fault))
        return false;
    frame->rip = (uintptr_t)user_fault;
    return true;
}

bool frame_rewind_entry(struct frame *frame)
{
    if (!IS_BETWEEN(frame, syscall_entry, entry_done))
        return false;
    frame->rsp += RED_ZONE + FRAME_BYTES;
    frame->rip = frame->rcx;
    frame_restart(frame);
    return true;
}

void frame_call_legacy(struct frame *frame)
{
    __asm__ volatile("xchg %[sixth], %%rbp; int $0x80; xchg %[sixth], %%rbp"
                     : "+a"(frame->rax), [sixth] "+r"(frame->rbp)
                     : "b"(frame->rbx), "c"(frame->rcx), "d"(frame->rdx), "S"(frame->rsi), "D"(frame->rdi)
                     : "memory", "r8", "r9", "r10", "r11");
}
