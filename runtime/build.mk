# Code inside the host process: see runtime/base.h. The tuning clears and copies small structures with plain
# moves; the default uses `rep`, which is slow to start on every CPU.
injected_flags = -fPIC -fvisibility=hidden -mgeneral-regs-only -fno-stack-protector -U_FORTIFY_SOURCE \
	-fcf-protection=none -fno-strict-aliasing -fasynchronous-unwind-tables -fno-builtin -mtune=skylake

runtime_sources = \
	runtime/arch/x86_64/cpu.h runtime/arch/x86_64/macros.inc runtime/arch/x86_64/switch.S \
	runtime/arch/x86_64/syscall.h \
	runtime/base.h runtime/counters.h runtime/list.h \
	runtime/carrier.c runtime/carrier.h \
	runtime/clock.c runtime/clock.h \
	runtime/cpus.c runtime/cpus.h \
	runtime/cputime.c \
	runtime/futex.c runtime/futex.h \
	runtime/idle.c \
	runtime/inject.c runtime/inject.h \
	runtime/lock.c runtime/lock.h \
	runtime/memory.c runtime/memory.h \
	runtime/monitor.c runtime/monitor.h \
	runtime/reactor.c runtime/reactor.h \
	runtime/resource.c runtime/resource.h \
	runtime/ring.c runtime/ring.h \
	runtime/runtime.c runtime/runtime.h \
	runtime/sched.c runtime/sched.h \
	runtime/task.c runtime/task.h \
	runtime/text.c runtime/text.h \
	runtime/trace.c runtime/trace.h \
	runtime/wheel.c runtime/wheel.h \
	runtime/worker.c runtime/worker.h
