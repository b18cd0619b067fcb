EXTRA_DIST += tests/cli/samples

if HAVE_CRITERION
check_PROGRAMS += tests/cli/unit
TESTS += tests/cli/unit
tests_cli_unit_SOURCES = tests/cli/compare.c tests/cli/load.c tests/cli/ratio.c tests/cli/text.c
tests_cli_unit_CPPFLAGS = $(CLI_CPPFLAGS) $(CRITERION_CFLAGS) -DSAMPLES='"$(abs_top_srcdir)/tests/cli/samples"'
tests_cli_unit_LDADD = $(CLI_LDADD) $(CRITERION_LIBS)
endif
