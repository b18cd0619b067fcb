/* Comes before every instrumented file, and turns the runtime's ways out of the process to kernel.c. */
#pragma once

#ifndef __ASSEMBLER__
#define raw_syscall native_syscall
#include "runtime/arch/x86_64/syscall.h"
#undef raw_syscall
long raw_syscall(long number, long a, long b, long c, long d, long e, long f);

#define kernel_thread_start simulated_thread_start
#define cpu_relax native_relax
#include "runtime/arch/x86_64/cpu.h"
#undef cpu_relax
void cpu_relax(void);
#endif
