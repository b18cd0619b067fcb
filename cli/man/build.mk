# The manual and the completion. Options come from the command's own help, and variables from the option
# table, so neither can drift.
man_MANS = cli/man/greenshim.1 cli/man/libgreenshim.7
CLEANFILES += $(man_MANS)
EXTRA_DIST += cli/man/fill cli/man/greenshim.1.in cli/man/libgreenshim.7.in

fill_page = $(AM_V_GEN)$(MKDIR_P) cli/man && \
	VERSION='$(VERSION)' LIBDIR='$(libdir)' PKGDATADIR='$(pkgdatadir)' \
	$(srcdir)/cli/man/fill ./greenshim <$(srcdir)/$@.in >$@.new && mv $@.new $@

cli/man/greenshim.1: cli/man/greenshim.1.in cli/man/fill greenshim
	$(fill_page)
cli/man/libgreenshim.7: cli/man/libgreenshim.7.in cli/man/fill greenshim
	$(fill_page)

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = cli/man/greenshim.bash
