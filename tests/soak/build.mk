check_PROGRAMS += tests/soak/load
tests_soak_load_LDADD = tests/behaviour/libsupport.a

TESTS += tests/soak/run
EXTRA_DIST += tests/soak/run
