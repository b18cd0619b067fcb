# Built as a program, so that it is one plain file with no version in its name.
shimdir = $(libdir)
shim_PROGRAMS = libgreenshim.so
libgreenshim_so_CFLAGS = $(AM_CFLAGS) $(injected_flags)
libgreenshim_so_LDFLAGS = -flto=auto -shared -Wl,-z,initfirst,-z,now,-z,defs,-z,noexecstack \
	-Wl,--version-script=$(srcdir)/shim/exports.map
libgreenshim_so_LDADD = -lZydis
EXTRA_libgreenshim_so_DEPENDENCIES = shim/exports.map
EXTRA_DIST += shim/exports.map

libgreenshim_so_SOURCES = $(runtime_sources) \
	shim/arch/x86_64/entry.S shim/arch/x86_64/frame.c shim/arch/x86_64/frame.h \
	shim/arch/x86_64/numbers.h shim/arch/x86_64/sigframe.c shim/arch/x86_64/sigframe.h \
	shim/arch/x86_64/site.c shim/arch/x86_64/site.h shim/call.c shim/call.h shim/calls.def \
	shim/deadline.h shim/dispatch.c shim/host.c shim/host.h shim/io/connection.c shim/io/control.c \
	shim/io/descriptor.c shim/io/descriptor.h shim/io/epoll.c shim/io/hidden.c shim/io/hidden.h \
	shim/io/kind.c shim/io/listing.c shim/io/operation.c shim/io/operation.h shim/io/pipe.c \
	shim/io/poll.c shim/io/select.c shim/io/socket.c shim/io/table.c shim/io/timeout.c \
	shim/io/timeout.h shim/io/transfer.c shim/io/transfer.h shim/io/watch.c shim/io/watch.h shim/libc.c \
	shim/libc.h shim/options.def shim/patch/object.c shim/patch/object.h shim/patch/patch.c \
	shim/patch/patch.h shim/process/exec.c shim/process/fork.c shim/seed.c shim/seed.h \
	shim/signal/action.c shim/signal/adopt.c shim/signal/catch.c shim/signal/deliver.c \
	shim/signal/mask.c shim/signal/queue.c shim/signal/route.c shim/signal/send.c shim/signal/signal.h \
	shim/signal/types.h shim/sleep.c shim/start/load.c shim/start/obstacles.c shim/start/obstacles.h \
	shim/start/report.c shim/start/report.h shim/start/settings.c shim/start/settings.h \
	shim/start/start.c shim/start/start.h shim/state.h shim/thread.h shim/thread/bind.c \
	shim/thread/bind.h shim/thread/clone.c shim/thread/clone.h shim/thread/credentials.c \
	shim/thread/filter.c shim/thread/filter.h shim/thread/futex.c shim/thread/kernel_state.c \
	shim/thread/locks.c shim/thread/pi.c shim/thread/pi.h shim/thread/proc.c shim/thread/proc.h \
	shim/thread/robust.c shim/thread/robust.h shim/thread/scheduling.c shim/thread/seccomp.c \
	shim/thread/stacks.c shim/thread/stacks.h shim/thread/thread.c shim/thread/timers.c shim/user.h
