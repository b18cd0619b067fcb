"""What is measured: each row's commands and floors. Every figure is a cost, so lower is better."""

from dataclasses import dataclass, field
from enum import Enum, auto

NATIVE, GREEN, EPOLL, TOKIO, GO = CONTENDERS = ("native", "green", "epoll loop", "Tokio", "Go")
FASTER_PEER = "faster peer"
NO_SLOWER = {NATIVE: 0.95}


class Cores(Enum):
    ALL = auto()
    RIVALS_CHOOSE = auto()  # Green has all the cores; each rival counts at the better of one and all.
    ONE_EACH = auto()  # The server has one core and its load another.


@dataclass(frozen=True)
class Row:
    """Commands run in the build folder, with `{seconds}` filled in. Green runs the native one by default."""

    name: str
    title: str
    commands: dict[str, str]
    floors: dict[str, float] = field(default_factory=dict)  # The least of a rival's cost over green's.
    ceiling: float | None = None  # The most that green may cost.
    unit: str = "ns"
    cores: Cores = Cores.ALL
    load: str = ""  # The client that starts the command as its server, and prints the figure.
    mode: str = "green"  # What GREENSHIM_REPORT must say.
    once: bool = False  # The figure is steady and slow to get.


@dataclass(frozen=True)
class Group:
    name: str
    title: str
    rounds: int
    seconds: float
    rows: list[Row]


def against_peers(name: str, title: str, program: str, threads: int, floors: dict[str, float]) -> Row:
    size = f"{threads} {{seconds}}"
    work = program.split()[0]
    commands = {
        NATIVE: f"bench/{program} {size}",
        TOKIO: f"bench/tokio-peer {work} {size}",
        GO: f"bench/go-peer {work} {size}",
    }
    return Row(name, title, commands, floors, cores=Cores.RIVALS_CHOOSE)


def http_load(figures: str, connections: int) -> str:
    return f"bench/http-load {figures} {connections} {{seconds}}"


def http(connections: int, floors: dict[str, float]) -> Row:
    servers = {
        NATIVE: "bench/http-threads",
        EPOLL: "bench/http-epoll",
        TOKIO: "bench/tokio-peer http",
        GO: "bench/go-peer http",
    }
    return Row(
        f"http-{connections}",
        f"HTTP on one core, {connections:,} connections, CPU per request",
        servers,
        floors,
        cores=Cores.ONE_EACH,
        load=http_load("c", connections),
    )


def main_rows() -> list[Row]:
    idlers = {
        NATIVE: "bench/idle 10000",
        GREEN: "bench/idle 1000000 8",
        TOKIO: "bench/tokio-peer idle 100000 0",
        GO: "bench/go-peer idle 100000 0",
    }
    return [
        against_peers(
            "handoff", "Semaphore hand-off, 2 threads", "handoff semaphore", 2, {NATIVE: 20, FASTER_PEER: 1.25}
        ),
        against_peers(
            "ring", "Semaphore hand-off, ring of 1,000", "handoff semaphore", 1000, {NATIVE: 20, FASTER_PEER: 0.8}
        ),
        against_peers("create", "Create and join, one at a time", "create", 1, {NATIVE: 40, FASTER_PEER: 0.5}),
        against_peers("create-batch", "Create and join, 1,000 at a time", "create", 1000, {NATIVE: 20}),
        against_peers("queue", "Bounded queue, 64 threads, per item", "queue", 64, {NATIVE: 5}),
        against_peers("sleep", "2,000 threads sleep 10 ms, CPU per sleep", "sleepers nanosleep", 2000, {NATIVE: 8}),
        http(64, {NATIVE: 1.2, EPOLL: 0.85}),
        http(1000, {NATIVE: 2, EPOLL: 0.85}),
        http(10000, {NATIVE: 2, EPOLL: 0.85}),
        Row(
            "idle",
            "Memory per idle thread (green: 1,000,000 on at most 8 kernel threads)",
            idlers,
            ceiling=13,
            unit="KiB",
            once=True,
        ),
    ]


def no_slower(name: str, title: str, command: str, load: str = "") -> Row:
    return Row(name, title, {NATIVE: command}, NO_SLOWER, load=load)


def compressor(name: str, options: str) -> Row:
    pipeline = f"{name} {options} <bench/corpus | cmp - bench/corpus.{name}"
    return no_slower(name, f"{name}, 16 threads, 22 MiB", f"bench/spawn {{seconds}} sh -c '{pipeline}'")


def single_threaded(name: str, title: str, command: str, floors: dict[str, float]) -> Row:
    return Row(name, title, {NATIVE: command}, floors, mode="dormant")


def no_slower_rows() -> list[Row]:
    return [
        compressor("pigz", "-n -p 16"),
        compressor("zstd", "-9 -T16 -B1MiB"),
        no_slower("own-mutex", "Uncontended mutexes, 4 threads", "bench/contend own-mutex 4 {seconds}"),
        no_slower("hot-mutex", "One hot mutex, 4 threads", "bench/contend mutex 4 {seconds}"),
        no_slower("compute", "CPU-bound, 8 threads", "bench/contend compute 8 {seconds}"),
        no_slower("file-read", "Cached file reads of 16 KiB, 8 threads", "bench/transfer read 8 {seconds}"),
        no_slower("fsync", "Write and fsync, 8 threads", "bench/transfer fsync 8 {seconds}"),
        no_slower("bulk-tcp", "Bulk TCP, one stream, per 128 KiB", "bench/transfer tcp 2 {seconds}"),
        no_slower("bulk-tcp-8", "Bulk TCP, 8 streams, per 128 KiB", "bench/transfer tcp 16 {seconds}"),
        no_slower("event-loop", "Two epoll loops, 64 connections", "bench/http-epoll 2", http_load("t", 64)),
        no_slower("lone", "Round trip of one lone connection", "bench/http-threads", http_load("t", 1)),
        single_threaded("start-up", "Start-up of a small program", "bench/spawn {seconds} true", {NATIVE: 0.7}),
        single_threaded("dormant", "A call by a lone thread", "bench/calls getppid 1 {seconds}", NO_SLOWER),
    ]


def at_sizes(name: str, title: str, command: str, sizes: tuple[int, ...] = (2, 100, 10000)) -> list[Row]:
    return [no_slower(f"{name}-{n}", f"{title}, {n:,} threads", f"{command} {n} {{seconds}}") for n in sizes]


def wide_rows() -> list[Row]:
    rows = []
    for kind in ("semaphore", "timed-semaphore", "condition", "timed-condition", "sigwait", "handler"):
        rows += at_sizes(kind, f"Ring by {kind}", f"bench/handoff {kind}")
    for kind in ("mutex", "rwlock", "barrier", "broadcast", "yield"):
        rows += at_sizes(kind, f"All at one {kind}", f"bench/contend {kind}")
    # Thousands of spinning kernel threads would take minutes to let the holder run.
    rows += at_sizes("spinlock", "All at one spinlock", "bench/contend spinlock", (2, 100))
    for kind in ("nanosleep", "poll", "condition"):
        rows += at_sizes(f"timeout-{kind}", f"CPU per {kind} of 10 ms", f"bench/sleepers {kind}")
    for kind in ("eventfd", "poll"):
        rows += at_sizes(kind, f"Ring by {kind}", f"bench/relay {kind}")
    # These take two fds a thread, and must fit a limit of 20,000.
    for kind in ("pipe", "unix", "tcp", "epoll"):
        rows += at_sizes(kind, f"Ring by {kind}", f"bench/relay {kind}", (2, 100, 9000))
    rows += at_sizes("select", "Ring by select", "bench/relay select", (2, 100, 900))
    for kind in ("getppid", "sigmask", "mmap", "open", "connect", "sendfile", "usleep", "create", "cancel", "fork"):
        rows += at_sizes(f"call-{kind}", f"{kind} beside idle threads", f"bench/calls {kind}")
    rows += at_sizes("c++", "Ring in C++", "bench/ring-cxx")
    rows += at_sizes("rust", "Ring in Rust", "bench/ring-rust")
    rows += at_sizes("python", "Ring in Python", "python3 ../bench/languages/ring.py")
    rows += at_sizes("java", "Ring in Java", "java -cp bench Ring")
    burst = {NATIVE: "bench/burst 10000 2"}
    return [*rows, Row("burst", "Memory kept 2 s after a burst of 10,000 threads", burst, unit="KiB", once=True)]


GROUPS = [
    Group("main", "Against native threads, Tokio, Go and an epoll loop", 7, 0.3, main_rows()),
    Group("no-slower", "Work that must not get slower", 9, 0.5, no_slower_rows()),
    Group("wide", "Each primitive and call, with few threads and many", 2, 0.1, wide_rows()),
]
PLOTTED_CONNECTIONS = (16, 64, 250, 1000, 4000, 10000)
PLOT = Group("plot", "CPU per request", 5, 0.4, [http(connections, {}) for connections in PLOTTED_CONNECTIONS])
