check_PROGRAMS += tests/languages/cxx
tests_languages_cxx_SOURCES = tests/languages/threads.cc

# `run` compiles the other programs itself, with whichever compilers the machine has.
TESTS += tests/languages/run
EXTRA_DIST += \
	tests/languages/run \
	tests/languages/threads.go \
	tests/languages/threads.js \
	tests/languages/threads.pl \
	tests/languages/threads.py \
	tests/languages/threads.rs

clean-local: clean-languages
.PHONY: clean-languages
clean-languages:
	cd tests/languages 2>/dev/null || exit 0; rm -rf *.lock asan go go-cache rust tsan
