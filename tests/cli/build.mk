check_PROGRAMS += tests/cli/programs/interleave tests/cli/programs/planted tests/cli/programs/server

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
