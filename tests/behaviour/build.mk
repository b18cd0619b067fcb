# Each topic is one program, linked with the support library. `run` finds them by their source files.
check_LIBRARIES += tests/behaviour/libsupport.a
tests_behaviour_libsupport_a_SOURCES = \
	tests/behaviour/calls.h \
	tests/behaviour/check.h \
	tests/behaviour/support/calls.c \
	tests/behaviour/support/cases.c \
	tests/behaviour/support/descriptors.c \
	tests/behaviour/support/threads.c

check_PROGRAMS += tests/behaviour/blocking
tests_behaviour_blocking_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/cancellation
tests_behaviour_cancellation_SOURCES = tests/behaviour/cancellation.cc
tests_behaviour_cancellation_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/descriptors
tests_behaviour_descriptors_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/exhaustion
tests_behaviour_exhaustion_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/futexes
tests_behaviour_futexes_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/kernel-state
tests_behaviour_kernel_state_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/locks
tests_behaviour_locks_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/polling
tests_behaviour_polling_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/processes
tests_behaviour_processes_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/progress
tests_behaviour_progress_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/registers
tests_behaviour_registers_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/signal-handlers
tests_behaviour_signal_handlers_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/signal-routing
tests_behaviour_signal_routing_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/sockets
tests_behaviour_sockets_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/startup
tests_behaviour_startup_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/streams
tests_behaviour_streams_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/threads
tests_behaviour_threads_LDADD = tests/behaviour/libsupport.a
check_PROGRAMS += tests/behaviour/timers
tests_behaviour_timers_LDADD = tests/behaviour/libsupport.a

check_PROGRAMS += tests/behaviour/aware/workloads
tests_behaviour_aware_workloads_LDADD = tests/behaviour/libsupport.a

TESTS += tests/behaviour/run tests/behaviour/aware/run
EXTRA_DIST += tests/behaviour/lib.sh tests/behaviour/run tests/behaviour/aware/run
