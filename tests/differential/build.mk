check_PROGRAMS += tests/differential/sequence
tests_differential_sequence_SOURCES = \
	tests/differential/operations.c \
	tests/differential/operations.h \
	tests/differential/sequence.c
tests_differential_sequence_LDADD = tests/behaviour/libsupport.a

TESTS += tests/differential/run
EXTRA_DIST += tests/differential/run
