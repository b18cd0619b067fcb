cli_subjects = tests/cli/programs/interleave tests/cli/programs/planted tests/cli/programs/server
check_PROGRAMS += $(cli_subjects)

CLI_SUITES = tests/cli/run-suite tests/cli/bench-suite tests/cli/check-suite tests/cli/seeds-suite
TESTS += $(CLI_SUITES)
EXTRA_DIST += $(CLI_SUITES) tests/cli/lib.sh tests/cli/samples

# The units under test are compiled again, under ASan and UBSan. The archive supplies what they call.
if HAVE_CRITERION
check_PROGRAMS += tests/cli/unit
TESTS += tests/cli/unit
tests_cli_unit_SOURCES = tests/cli/compare.c tests/cli/load.c tests/cli/ratio.c tests/cli/text.c \
	cli/bench/load.c cli/bench/metric.c cli/bench/ratio.c cli/check/compare.c cli/harness/report.c cli/term.c
tests_cli_unit_CPPFLAGS = $(CLI_CPPFLAGS) $(CRITERION_CFLAGS) -DSAMPLES='"$(abs_top_srcdir)/tests/cli/samples"'
tests_cli_unit_CFLAGS = $(AM_CFLAGS) $(asan_flags)
tests_cli_unit_LDADD = $(CLI_LDADD) $(CRITERION_LIBS)
endif

# `make check-cli-sanitized` runs the suites on a command built with ASan and UBSan. Its runtimes are static,
# so that they come before a preload. The command leaves what it holds at exit to the kernel.
EXTRA_PROGRAMS += tests/cli/sanitized
CLEANFILES += tests/cli/sanitized
tests_cli_sanitized_SOURCES = $(greenshim_SOURCES) $(cli_libcli_a_SOURCES)
tests_cli_sanitized_CPPFLAGS = $(cli_libcli_a_CPPFLAGS)
tests_cli_sanitized_CFLAGS = $(AM_CFLAGS) $(asan_flags)
tests_cli_sanitized_LDFLAGS = -static-libasan -static-libubsan
tests_cli_sanitized_LDADD = $(CLI_LDADD)

.PHONY: check-cli-sanitized
check-cli-sanitized: all tests/cli/sanitized $(cli_subjects)
	status=0; for suite in $(CLI_SUITES); do \
		ASAN_OPTIONS=detect_leaks=0 OTHER_COMMAND=tests/cli/sanitized $(top_srcdir)/$$suite || status=1; \
	done; exit $$status
