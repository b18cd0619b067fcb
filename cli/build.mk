# The greenshim command. All but main() is an archive, which the unit tests link too.
bin_PROGRAMS = greenshim
EXTRA_LIBRARIES = cli/libcli.a
CLEANFILES += cli/libcli.a

CLI_CPPFLAGS = $(AM_CPPFLAGS) $(CLI_DEPS_CFLAGS) -DBINDIR='"$(bindir)"' \
	-DLIBDIR_FROM_BINDIR='"$(shell realpath -ms --relative-to='$(bindir)' '$(libdir)')"'
CLI_LDADD = cli/libcli.a $(CLI_DEPS_LIBS)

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
	cli/term.c cli/term.h
