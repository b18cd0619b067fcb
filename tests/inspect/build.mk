check_PROGRAMS += tests/inspect/subject tests/inspect/scribble tests/inspect/deny tests/inspect/fuzz

# The checks name its functions and lines, so it is not optimized, whatever CFLAGS says. LTO spreads its
# debug information over two units.
tests_inspect_subject_SOURCES = tests/inspect/subject.c
tests/inspect/subject.$(OBJEXT) tests/inspect/subject$(EXEEXT): override CFLAGS = -g -O0 -flto

tests_inspect_scribble_SOURCES = tests/inspect/scribble.c
tests_inspect_scribble_CPPFLAGS = $(CLI_CPPFLAGS)
tests_inspect_scribble_LDADD = $(CLI_LDADD)

tests_inspect_deny_SOURCES = tests/inspect/deny.c
tests_inspect_deny_CPPFLAGS = $(CLI_CPPFLAGS)
tests_inspect_deny_LDADD = $(CLI_LDADD)

tests_inspect_fuzz_SOURCES = tests/inspect/damage.c tests/inspect/damage.h tests/inspect/fuzz.c \
	cli/term.c $(inspect_sources)
tests_inspect_fuzz_CPPFLAGS = $(CLI_CPPFLAGS)
tests_inspect_fuzz_CFLAGS = $(AM_CFLAGS) -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
tests_inspect_fuzz_LDFLAGS = \
	-Wl,--wrap=process_vm_readv,--wrap=process_vm_writev,--wrap=core_read,--wrap=ptrace,--wrap=g_usleep
tests_inspect_fuzz_LDADD = $(CLI_LDADD)

TESTS += tests/inspect/run
EXTRA_DIST += tests/inspect/run tests/inspect/checks
