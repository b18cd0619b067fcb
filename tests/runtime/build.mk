# The runtime's tests: as it ships, under ASan and UBSan, and its queues under TSan.
if HAVE_CRITERION
runtime_suites = tests/runtime/plain tests/runtime/asan
check_PROGRAMS += $(runtime_suites)
TESTS += $(runtime_suites)
check_LIBRARIES += tests/runtime/libplain.a tests/runtime/libasan.a

runtime_tests = \
	tests/runtime/carrier.c \
	tests/runtime/cpus.c \
	tests/runtime/futex.c \
	tests/runtime/harness.c tests/runtime/harness.h \
	tests/runtime/inject.c \
	tests/runtime/monitor.c \
	tests/runtime/park.c \
	tests/runtime/reactor.c \
	tests/runtime/ring.c \
	tests/runtime/runtime.c \
	tests/runtime/task.c \
	tests/runtime/wheel.c \
	tests/runtime/worker.c \
	tests/runtime/yield.c

runtime_test_flags = $(AM_CFLAGS) $(CRITERION_CFLAGS) -fno-strict-aliasing
# The lazy binder needs a real thread's TLS, which tasks here lack. So does ASan's fake stack.
bind_now = -Wl,-z,now
asan_flags = -fsanitize=address,undefined -fno-sanitize-recover=all --param=asan-use-after-return=0

tests_runtime_libplain_a_SOURCES = $(runtime_sources)
tests_runtime_libplain_a_CFLAGS = $(AM_CFLAGS) $(injected_flags)
tests_runtime_plain_SOURCES = $(runtime_tests)
tests_runtime_plain_CFLAGS = $(runtime_test_flags)
tests_runtime_plain_LDFLAGS = $(bind_now)
tests_runtime_plain_LDADD = tests/runtime/libplain.a $(CRITERION_LIBS)

tests_runtime_libasan_a_SOURCES = $(runtime_sources)
tests_runtime_libasan_a_CFLAGS = $(AM_CFLAGS) $(injected_flags) $(asan_flags)
tests_runtime_asan_SOURCES = $(runtime_tests)
tests_runtime_asan_CFLAGS = $(runtime_test_flags) $(asan_flags)
tests_runtime_asan_LDFLAGS = $(bind_now)
tests_runtime_asan_LDADD = tests/runtime/libasan.a $(CRITERION_LIBS)
endif

check_PROGRAMS += tests/runtime/tsan
TESTS += tests/runtime/tsan
tests_runtime_tsan_SOURCES = tests/runtime/queues.c runtime/inject.c runtime/lock.c runtime/ring.c runtime/wheel.c
tests_runtime_tsan_CFLAGS = $(AM_CFLAGS) -fsanitize=thread
