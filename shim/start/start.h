/* Changes of mode. A process is dormant until it goes green, and may go back while it has one thread. */
#pragma once

#include "shim/call.h"

/* From a dormant process's call. Returns whether the caller is now the main task. If it is not, and green
 * threads were `needed`, the process is native. */
bool shim_start(struct frame *frame, bool needed);

/* Makes a dormant process native for good. */
void shim_stay_native(const char *reason);

/* The main task, alone, ends the runtime and makes a call that must not block. The process is then dormant,
 * and its next runtime inherits what the call has changed; or native, if there is a `reason`. */
_Noreturn void shim_stop_and_call(struct call *call, const char *reason);

/* In a forked child, with every signal blocked. It is dormant, or native if the forking task had a filter. */
void shim_forget(bool shares_fds, bool is_filtered);

/* What the auxiliary vector says; read at load. */
extern bool has_tls_instruction;
