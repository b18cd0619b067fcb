check_PROGRAMS += tests/systems/without
tests_systems_without_LDADD = -lseccomp

TESTS += tests/systems/run
EXTRA_DIST += tests/systems/install tests/systems/run
