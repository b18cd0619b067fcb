# The benchmark. None of it is part of `make all`: scripts/bench asks for `bench-all`.

EXTRA_LIBRARIES += bench/libharness.a
bench_libharness_a_SOURCES = bench/harness/harness.h bench/harness/arguments.c bench/harness/loopback.c \
	bench/harness/process.c bench/harness/threads.c bench/harness/timing.c bench/http/http.h bench/http/http.c

benchmark_programs = bench/burst bench/calls bench/contend bench/create bench/handoff bench/http-epoll \
	bench/http-load bench/http-threads bench/idle bench/queue bench/relay bench/ring-cxx bench/sleepers \
	bench/spawn bench/transfer
EXTRA_PROGRAMS += $(benchmark_programs)

bench_burst_SOURCES = bench/pthreads/burst.c
bench_burst_LDADD = bench/libharness.a
bench_calls_SOURCES = bench/pthreads/calls.c
bench_calls_LDADD = bench/libharness.a
bench_contend_SOURCES = bench/pthreads/contend.c
bench_contend_LDADD = bench/libharness.a
bench_create_SOURCES = bench/pthreads/create.c
bench_create_LDADD = bench/libharness.a
bench_handoff_SOURCES = bench/pthreads/handoff.c
bench_handoff_LDADD = bench/libharness.a
bench_http_epoll_SOURCES = bench/http/epoll.c
bench_http_epoll_LDADD = bench/libharness.a
bench_http_load_SOURCES = bench/http/load.c
bench_http_load_LDADD = bench/libharness.a
bench_http_threads_SOURCES = bench/http/threads.c
bench_http_threads_LDADD = bench/libharness.a
bench_idle_SOURCES = bench/pthreads/idle.c
bench_idle_LDADD = bench/libharness.a
bench_queue_SOURCES = bench/pthreads/queue.c
bench_queue_LDADD = bench/libharness.a
bench_relay_SOURCES = bench/pthreads/relay.c
bench_relay_LDADD = bench/libharness.a
bench_sleepers_SOURCES = bench/pthreads/sleepers.c
bench_sleepers_LDADD = bench/libharness.a
bench_spawn_SOURCES = bench/pthreads/spawn.c
bench_spawn_LDADD = bench/libharness.a
bench_transfer_SOURCES = bench/pthreads/transfer.c
bench_transfer_LDADD = bench/libharness.a
bench_ring_cxx_SOURCES = bench/languages/ring.cc

benchmark_extras = bench/go-peer bench/tokio-peer bench/ring-rust bench/Ring.class \
	bench/corpus bench/corpus.pigz bench/corpus.zstd
$(benchmark_extras): | bench/$(am__dirstamp)

bench/go-peer: bench/go/main.go
	$(AM_V_GEN)GOCACHE="$$PWD/bench/go-cache" CGO_ENABLED=0 go build -o $@ $<

# Cargo writes a lock file beside the manifest, so it gets a copy. The crates are Debian's.
bench/tokio-peer: bench/tokio/Cargo.toml bench/tokio/main.rs
	$(AM_V_GEN)mkdir -p bench/cargo && cp -f $^ bench/cargo && cd bench/cargo && rm -f Cargo.lock && \
	CARGO_HOME="$$PWD/home" MAKEFLAGS= cargo build --quiet --release --offline --target-dir target \
		--config 'source.crates-io.replace-with="debian"' \
		--config 'source.debian.directory="/usr/share/cargo/registry"' && \
	cp -f target/release/tokio-peer ..

bench/ring-rust: bench/languages/ring.rs
	$(AM_V_GEN)rustc --edition 2021 -O -o $@ $<

bench/Ring.class: bench/languages/Ring.java
	$(AM_V_GEN)javac -d bench $<

# What the compressors work on, and what they must turn it into.
bench/corpus:
	$(AM_V_GEN)seq 3000000 >$@
bench/corpus.pigz: bench/corpus
	$(AM_V_GEN)pigz -n -p 16 <$< >$@
bench/corpus.zstd: bench/corpus
	$(AM_V_GEN)zstd -9 -T16 -B1MiB <$< >$@

.PHONY: bench-programs bench-all
bench-programs: $(benchmark_programs)
bench-all: bench-programs $(benchmark_extras)

clean-local: clean-bench
.PHONY: clean-bench
clean-bench:
	rm -rf bench/cargo bench/go-cache

CLEANFILES += $(benchmark_programs) $(benchmark_extras) bench/libharness.a
EXTRA_DIST += bench/driver bench/go bench/languages bench/tokio
