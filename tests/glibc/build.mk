EXTRA_DIST += tests/glibc
