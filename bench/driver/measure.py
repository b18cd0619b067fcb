"""Runs a row's contenders in alternating rounds."""

import json
import os
import re
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from .rows import CONTENDERS, GREEN, NATIVE, Cores, Row

BUILD = Path(__file__).parents[2] / "build"
# Relative, because the loader would split a path with a space in it.
PRELOAD = "LD_PRELOAD=./libgreenshim.so"
SPARE_SECONDS = 120


class Failure(Exception):
    """A run gave no figure that can be trusted."""


@dataclass
class Entry:
    """One contender on one choice of cores, and what it has measured."""

    contender: str
    launcher: list[str]
    program: list[str]
    pinned_by_choice: bool = False
    samples: list[float] = field(default_factory=list)
    failure: str = ""

    def command(self, *settings: str) -> list[str]:
        preload = ["env", PRELOAD, *settings] if self.contender == GREEN else []
        return [*self.launcher, *preload, *self.program]

    @property
    def median(self) -> float:
        return statistics.median(self.samples)

    @property
    def spread(self) -> float:
        """Half of the samples' range, as a share of their median."""
        return (max(self.samples) - min(self.samples)) / 2 / self.median if self.median else 0


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


def run(command: list[str], seconds: float) -> list[float]:
    """Returns the figures that the command prints."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, text=True, cwd=BUILD, start_new_session=True
    ) as process:
        try:
            output, errors = process.communicate(timeout=3 * seconds + SPARE_SECONDS)
        except subprocess.TimeoutExpired:
            raise Failure("timed out") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if status := process.wait():
        raise Failure(errors.strip() or (signal.strsignal(-status) if status < 0 else f"exit status {status}"))
    if not re.fullmatch(r"(-?\d+\.\d+\n)+", output):
        raise Failure(f"printed {output!r} in place of a figure")
    return [float(line) for line in output.split()]


def run_confirming(entry: Entry, mode: str, seconds: float) -> list[float]:
    """Like `run`, but a green entry must also report that it ran in this mode."""
    if entry.contender != GREEN:
        return run(entry.command(), seconds)
    with tempfile.NamedTemporaryFile("r") as report:
        figures = run(entry.command(f"GREENSHIM_REPORT={report.name}"), seconds)
        events = [json.loads(line) for line in report]
    for event in events:
        if event["mode"] == "native":
            raise Failure(f"stayed native: {event.get('reason')}")
    if not any(event["mode"] == mode for event in events):
        raise Failure(f"GREENSHIM_REPORT does not show that it ran {mode}")
    return figures


def entries_of(row: Row, contenders: Collection[str], seconds: float) -> list[Entry]:
    def words(command: str) -> list[str]:
        return shlex.split(command.replace("{seconds}", str(seconds)))

    cpus = sorted(os.sched_getaffinity(0))
    on_first, on_last = (["taskset", "-c", str(cpu)] for cpu in (cpus[0], cpus[-1]))
    launcher = [*on_last, *words(row.load), *on_first] if row.cores is Cores.ONE_EACH else words(row.load)
    commands = {GREEN: row.commands[NATIVE], **row.commands}
    entries = []
    for contender in CONTENDERS:
        if contender in commands and contender in contenders:
            program = words(commands[contender])
            entries.append(Entry(contender, launcher, program))
            if row.cores is Cores.RIVALS_CHOOSE and contender != GREEN and len(cpus) > 1:
                entries.append(Entry(contender, on_first, program, pinned_by_choice=True))
    return entries


def take_sample(row: Row, entry: Entry, seconds: float) -> None:
    if row.once:
        entry.samples += run_confirming(entry, row.mode, seconds)
        return
    if entry.contender == GREEN and not entry.samples:
        run_confirming(entry, row.mode, seconds)  # A warm-up, since writing the report takes time.
    entry.samples += run(entry.command(), seconds)


def measure(row: Row, contenders: Collection[str], rounds: int, seconds: float) -> dict[str, Entry]:
    """Returns each contender's best entry, or one that failed."""
    entries = entries_of(row, contenders, seconds)
    rounds = 1 if row.once else rounds
    for number in range(rounds):
        for entry in reversed(entries) if number % 2 else entries:
            show_progress(f"{row.name}: round {number + 1} of {rounds}, {entry.contender}")
            try:
                if not entry.failure:
                    take_sample(row, entry, seconds)
            except Failure as failure:
                entry.failure = str(failure)
    show_progress("")
    worst_first = sorted(entries, key=lambda entry: float("inf") if entry.failure else -entry.median)
    return {entry.contender: entry for entry in worst_first}
