# The greenshim command. All but main() is an archive, which the unit tests link too.
bin_PROGRAMS = greenshim
EXTRA_LIBRARIES = cli/libcli.a
CLEANFILES += cli/libcli.a

CLI_CPPFLAGS = $(AM_CPPFLAGS) $(CLI_DEPS_CFLAGS) -DBINDIR='"$(bindir)"' \
	-DLIBDIR_FROM_BINDIR='"$(shell realpath -ms --relative-to='$(bindir)' '$(libdir)')"'
CLI_LDADD = cli/libcli.a $(CLI_DEPS_LIBS) -lm

greenshim_SOURCES = cli/main.c
greenshim_CPPFLAGS = $(CLI_CPPFLAGS)
greenshim_LDADD = $(CLI_LDADD)

cli_libcli_a_CPPFLAGS = $(CLI_CPPFLAGS)
cli_libcli_a_SOURCES = \
	cli/args.c cli/args.h \
	cli/binary.c cli/binary.h \
	cli/commands.h \
	cli/preload.c cli/preload.h \
	cli/run.c \
	cli/term.c cli/term.h \
	runtime/text.c shim/start/settings.c

cli_libcli_a_SOURCES += \
	cli/harness/daemon.c cli/harness/daemon.h \
	cli/harness/evidence.c cli/harness/evidence.h \
	cli/harness/harness.c cli/harness/harness.h \
	cli/harness/job.c cli/harness/job.h \
	cli/harness/keeper.c cli/harness/keeper.h \
	cli/harness/progress.c cli/harness/progress.h \
	cli/harness/report.c cli/harness/report.h \
	cli/harness/tree.c cli/harness/tree.h

cli_libcli_a_SOURCES += \
	cli/bench/bench.c \
	cli/bench/explain.c cli/bench/explain.h \
	cli/bench/html.c \
	cli/bench/load.c cli/bench/load.h \
	cli/bench/measure.c cli/bench/measure.h \
	cli/bench/metric.c cli/bench/metric.h \
	cli/bench/plan.c cli/bench/plan.h \
	cli/bench/plot.c cli/bench/plot.h \
	cli/bench/ratio.c cli/bench/ratio.h \
	cli/bench/render.h \
	cli/bench/summary.c cli/bench/summary.h \
	cli/bench/text.c

cli_libcli_a_SOURCES += \
	cli/check/agent.c cli/check/agent.h \
	cli/check/check.c \
	cli/check/compare.c cli/check/compare.h \
	cli/check/injection.c cli/check/injection.h \
	cli/check/judge.c cli/check/judge.h \
	cli/check/plan.c cli/check/plan.h \
	cli/check/render.c cli/check/render.h \
	cli/check/sandbox.c cli/check/sandbox.h \
	cli/check/trial.c cli/check/trial.h \
	cli/check/verdict.c cli/check/verdict.h \
	cli/check/written.c cli/check/written.h
