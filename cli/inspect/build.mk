# The subcommands that look into a process from outside. libstdc++ demangles names.
CLI_LDADD += -lstdc++

cli_libcli_a_SOURCES += $(inspect_sources)
inspect_sources = \
	cli/inspect/backtrace.c cli/inspect/backtrace.h \
	cli/inspect/board.c cli/inspect/board.h \
	cli/inspect/core.c cli/inspect/core.h \
	cli/inspect/doctor.c cli/inspect/doctor.h \
	cli/inspect/doctor_program.c \
	cli/inspect/doctor_system.c \
	cli/inspect/dump.c \
	cli/inspect/figures.c cli/inspect/figures.h \
	cli/inspect/files.c cli/inspect/files.h \
	cli/inspect/halt.c cli/inspect/halt.h \
	cli/inspect/jit.c cli/inspect/jit.h \
	cli/inspect/json.h \
	cli/inspect/locks.c cli/inspect/locks.h \
	cli/inspect/modules.c cli/inspect/modules.h \
	cli/inspect/proc.c cli/inspect/proc.h \
	cli/inspect/quit.c cli/inspect/quit.h \
	cli/inspect/recording.c cli/inspect/recording.h \
	cli/inspect/screen.c cli/inspect/screen.h \
	cli/inspect/snapshot.c cli/inspect/snapshot.h \
	cli/inspect/stats.c cli/inspect/stats.h \
	cli/inspect/stats_json.c \
	cli/inspect/stats_prometheus.c \
	cli/inspect/stats_text.c \
	cli/inspect/survey.c cli/inspect/survey.h \
	cli/inspect/survey_json.c \
	cli/inspect/survey_text.c \
	cli/inspect/symbols.c cli/inspect/symbols.h \
	cli/inspect/target.c cli/inspect/target.h \
	cli/inspect/timeline.c cli/inspect/timeline.h \
	cli/inspect/top.c \
	cli/inspect/trace.c \
	cli/inspect/unwind.c cli/inspect/unwind.h \
	cli/inspect/wait.c cli/inspect/wait.h \
	cli/inspect/words.c cli/inspect/words.h

# gdb loads the link by itself if the prefix is its own, and the script anywhere with `source`.
dist_pkgdata_DATA = cli/inspect/greenshim-gdb.py
gdb_auto_load = $(DESTDIR)$(datadir)/gdb/auto-load$(libdir)

install-data-local:
	$(MKDIR_P) '$(gdb_auto_load)'
	ln -sfr '$(DESTDIR)$(pkgdatadir)/greenshim-gdb.py' '$(gdb_auto_load)/libgreenshim.so-gdb.py'

uninstall-local:
	rm -f '$(gdb_auto_load)/libgreenshim.so-gdb.py'
