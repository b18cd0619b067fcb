"""Prints rows of figures, and judges them against their floors."""

import shlex
from collections import Counter
from dataclasses import dataclass, field

from .measure import Entry
from .rows import CONTENDERS, EPOLL, FASTER_PEER, GO, GREEN, NATIVE, TOKIO, Group, Row

NAME_WIDTH, CELL_WIDTH = 24, 18


def format_figure(value: float, unit: str) -> str:
    base, larger = (1000, ["µs", "ms", "s"]) if unit == "ns" else (1024, ["MiB", "GiB"])
    while value >= base and larger:
        value, unit = value / base, larger.pop(0)
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def format_cell(entry: Entry | None, unit: str) -> str:
    if entry is None:
        return "-"
    if entry.failure:
        return "FAILED"
    spread = f" ±{entry.spread:.0%}" if len(entry.samples) > 1 else ""
    return format_figure(entry.median, unit) + spread + ("*" if entry.pinned_by_choice else "")


def comparisons(row: Row, results: dict[str, Entry]) -> list[tuple[str, bool | None]]:
    """Green against each rival: the text, and whether the floor holds if there is one."""
    costs = {contender: entry.median for contender, entry in results.items() if not entry.failure}
    if GREEN not in costs:
        return []
    if TOKIO in costs and GO in costs:
        costs[FASTER_PEER] = min(costs[TOKIO], costs[GO])
    found: list[tuple[str, bool | None]] = []
    if row.ceiling is not None:
        found.append((f"at most {row.ceiling:g} {row.unit}", costs[GREEN] <= row.ceiling))
    for rival in (NATIVE, EPOLL, FASTER_PEER):
        if rival in costs and costs[GREEN] > 0:
            ratio, floor = costs[rival] / costs[GREEN], row.floors.get(rival)
            text = f"{ratio:.2f}x {rival}"
            found.append((text, None) if floor is None else (f"{text} (floor {floor:g})", ratio >= floor))
    return found


@dataclass
class Table:
    """Prints each row as soon as it is measured, and keeps the score."""

    columns: list[str] = field(default_factory=list)
    score: Counter[str] = field(default_factory=Counter)

    def print_line(self, name: str, cells: list[str], rest: str) -> None:
        print(name.ljust(NAME_WIDTH) + "".join(cell.ljust(CELL_WIDTH) for cell in cells) + rest, flush=True)

    def print_heading(self, group: Group, contenders: list[str]) -> None:
        present = {GREEN}.union(*(row.commands for row in group.rows))
        self.columns = [contender for contender in CONTENDERS if contender in present and contender in contenders]
        print(f"\n{group.title} (rounds: {group.rounds} of {group.seconds:g} s)")
        self.print_line("", self.columns, "green's speed")

    def print_row(self, row: Row, results: dict[str, Entry]) -> None:
        judged = comparisons(row, results)
        verdicts = ", ".join(f"{text} MISSED" if holds is False else text for text, holds in judged)
        self.print_line(row.name, [format_cell(results.get(name), row.unit) for name in self.columns], verdicts)
        self.score.update("held" if holds else "missed" for _, holds in judged if holds is not None)
        for entry in results.values():
            if entry.failure:
                self.score["failed"] += 1
                print(f"    {shlex.join(entry.command())}: {entry.failure}", flush=True)

    def print_ending(self) -> None:
        print("\nMedian cost ± half the range; * on one core, that rival's better case. --list explains the rows.")
        print(f"Floors held: {self.score['held']}, missed: {self.score['missed']}. Failed: {self.score['failed']}.")
