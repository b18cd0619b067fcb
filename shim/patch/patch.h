/* Patching the program's text. Call the first four only while the process has one thread. */
#pragma once

#include "shim/patch/object.h"

/* libc's clone and clone3, which lie outside its unwind rules. It needs no decoder, so it costs a dormant
 * process little. These return 0, or the error with which the system refused. */
long patch_thread_creation(void);

/* libc; and with `everything`, for want of the net, all that is loaded, with traps where no jump goes. */
long patch_calls(bool everything);

/* Puts back the original text if, for want of the net, some of it traps. */
void patch_undo_traps(void);

/* For want of the net: an object whose text has just been mapped, and that no thread runs yet. */
void patch_new_object(const void *header);

/* A place in a stub as a place in the program, and back. Other places are left as they are. */
uintptr_t patch_origin_of(uintptr_t pc);
uintptr_t patch_resume_point(uintptr_t pc);

bool patch_is_trap(uintptr_t pc);

bool patch_is_libc_or_shim(uintptr_t pc);

/* Whether a call comes from one of libc's own functions, other than syscall(). */
bool patch_is_libc_wrapper(uintptr_t pc);
