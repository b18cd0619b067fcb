# One non-recursive build. Each folder lists its own targets in a build.mk.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)
AM_CFLAGS = -std=gnu11 $(WARNINGS)
AM_CXXFLAGS = -std=gnu++17 $(WARNINGS)

check_PROGRAMS =
check_LIBRARIES =
EXTRA_PROGRAMS =
TESTS =
CLEANFILES =
EXTRA_DIST = CHANGELOG.md LICENSE debian docs scripts

include runtime/build.mk
include shim/build.mk
include cli/build.mk
include cli/inspect/build.mk
include cli/man/build.mk
include bench/build.mk
include tests/behaviour/build.mk
include tests/differential/build.mk
include tests/daemons/build.mk
include tests/languages/build.mk
include tests/soak/build.mk
include tests/glibc/build.mk
include tests/runtime/build.mk
include tests/cli/build.mk
include tests/inspect/build.mk
include tests/model/build.mk
include tests/shim/build.mk
include tests/systems/build.mk

# Automake puts the user's CFLAGS last, where a distribution's stack protector would win.
$(libgreenshim_so_OBJECTS): override CFLAGS += $(injected_flags) -flto
