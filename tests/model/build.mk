# The model checker; see tests/model/model.h.
check_PROGRAMS += tests/model/check tests/model/mutants
TESTS += tests/model/check tests/model/mutants
check_LIBRARIES += tests/model/libexplorer.a tests/model/libruntime.a tests/model/libscenarios.a

# Preprocessor flags, so that they do not reach the linker, which would add TSan's own library.
instrumented_flags = $(AM_CPPFLAGS) -DRING_SLOTS=4 -include $(top_srcdir)/tests/model/substitute.h \
	-fsanitize=thread --param=tsan-instrument-func-entry-exit=0 -Wno-tsan

tests_model_libruntime_a_SOURCES = $(runtime_sources)
tests_model_libruntime_a_CPPFLAGS = $(instrumented_flags)
tests_model_libruntime_a_CFLAGS = $(AM_CFLAGS) $(injected_flags)

tests_model_libscenarios_a_SOURCES = \
	tests/model/futexes.c \
	tests/model/handoff.c \
	tests/model/kernel.c tests/model/kernel.h \
	tests/model/parking.c \
	tests/model/queues.c \
	tests/model/readiness.c \
	tests/model/scenario.c tests/model/scenario.h \
	tests/model/substitute.h
tests_model_libscenarios_a_CPPFLAGS = $(instrumented_flags)
tests_model_libscenarios_a_CFLAGS = $(AM_CFLAGS) $(injected_flags)

tests_model_libexplorer_a_SOURCES = \
	tests/model/explorer.c tests/model/explorer.h \
	tests/model/memory.c tests/model/memory.h \
	tests/model/model.h \
	tests/model/runner.c tests/model/runner.h
tests_model_libexplorer_a_CFLAGS = $(AM_CFLAGS) -fno-strict-aliasing

# Nothing names the scenarios, so their objects are linked one by one.
model_objects = $(tests_model_libscenarios_a_OBJECTS) tests/model/libexplorer.a tests/model/libruntime.a

tests_model_check_SOURCES = tests/model/check.c
tests_model_check_LDADD = $(model_objects)

# Their symbols come first, so the archive's own versions of these files are left out.
mutated_sources = \
	tests/model/mutated/futex.c \
	tests/model/mutated/idle.c \
	tests/model/mutated/inject.c \
	tests/model/mutated/monitor.c \
	tests/model/mutated/resource.c \
	tests/model/mutated/ring.c \
	tests/model/mutated/sched.c
CLEANFILES += $(mutated_sources)
EXTRA_DIST += tests/model/mutants.txt tests/model/mutate.awk

$(mutated_sources): tests/model/mutated/%: tests/model/mutate.awk tests/model/mutants.txt runtime/%
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(AWK) -v file=$* -f $^ >$@.new && mv $@.new $@

check_LIBRARIES += tests/model/libmutated.a
nodist_tests_model_libmutated_a_SOURCES = $(mutated_sources)
tests_model_libmutated_a_CPPFLAGS = $(instrumented_flags)
tests_model_libmutated_a_CFLAGS = $(AM_CFLAGS) $(injected_flags)

tests_model_mutants_SOURCES = tests/model/mutants.c tests/model/mutant.h
tests_model_mutants_LDADD = $(tests_model_libmutated_a_OBJECTS) $(model_objects)
