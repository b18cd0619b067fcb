TESTS += tests/daemons/run
EXTRA_DIST += tests/daemons/clients.py tests/daemons/run
