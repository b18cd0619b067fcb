check_PROGRAMS += tests/shim/privileged tests/shim/settings tests/shim/sites tests/shim/unwind
TESTS += tests/shim/run
EXTRA_DIST += tests/shim/compare.py tests/shim/run

fuzz_flags = $(AM_CFLAGS) -fno-strict-aliasing -fsanitize=address,undefined -fno-sanitize-recover=all

tests_shim_settings_SOURCES = tests/shim/settings.c tests/shim/fuzz.h shim/start/settings.c runtime/text.c
tests_shim_settings_CFLAGS = $(fuzz_flags)
tests_shim_settings_LDADD = tests/behaviour/libsupport.a

object_reader_sources = tests/shim/absent.c shim/patch/object.c runtime/text.c

# x86-64 reads at any alignment, and a damaged table may ask for that.
tests_shim_unwind_SOURCES = tests/shim/unwind.c tests/shim/fuzz.h $(object_reader_sources)
tests_shim_unwind_CFLAGS = $(fuzz_flags) -fno-sanitize=alignment
tests_shim_unwind_LDADD = tests/behaviour/libsupport.a

tests_shim_sites_SOURCES = tests/shim/sites.c shim/arch/x86_64/site.c $(object_reader_sources)
tests_shim_sites_CFLAGS = $(AM_CFLAGS) -fno-strict-aliasing
tests_shim_sites_LDADD = -lZydis

tests_shim_privileged_LDFLAGS = -L. -Wl,-rpath,'$(abs_builddir)',--no-as-needed
tests_shim_privileged_LDADD = -lgreenshim tests/behaviour/libsupport.a
EXTRA_tests_shim_privileged_DEPENDENCIES = libgreenshim.so
