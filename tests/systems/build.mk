check_PROGRAMS += tests/systems/without
tests_systems_without_LDADD = -lseccomp

check_PROGRAMS += tests/systems/lock-counter.so
tests_systems_lock_counter_so_SOURCES = tests/systems/lock-counter.c
tests_systems_lock_counter_so_CFLAGS = $(AM_CFLAGS) -fPIC
tests_systems_lock_counter_so_LDFLAGS = -shared

TESTS += tests/systems/run
EXTRA_DIST += tests/systems/install tests/systems/run
