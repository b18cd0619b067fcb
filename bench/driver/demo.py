"""The demonstration: one thread-per-connection server under load, natively and green."""

import resource
import sys
from dataclasses import replace

from .measure import Failure, entries_of, run_confirming, show_progress
from .rows import GREEN, NATIVE, http, http_load
from .table import format_figure

CONNECTIONS, SPARE_FILES, SECONDS = 1000, 64, 1.5


def print_line(label: str, cells: list[str]) -> None:
    print((label.ljust(18) + "".join(cell.rjust(14) for cell in cells)).rstrip())


def main() -> None:
    connections = min(CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[1] - SPARE_FILES)
    print(f"A plain pthreads HTTP server on one core, with a thread for each of {connections:,} busy connections.")
    print("The same binary runs twice; the second time, libgreenshim.so is preloaded.\n", flush=True)

    row = replace(http(connections, {}), load=http_load("kmct", connections))
    figures = []
    for entry in entries_of(row, (NATIVE, GREEN), SECONDS):
        show_progress(f"running {entry.contender}")
        try:
            figures.append(run_confirming(entry, row.mode, SECONDS))
        except Failure as failure:
            sys.exit(f"The {entry.contender} run failed: {failure}")
        finally:
            show_progress("")

    threads, memory, cpu, elapsed = zip(*figures)
    print_line("", [NATIVE, GREEN])
    for label, (native, green), unit in (
        ("Kernel threads", threads, ""),
        ("Memory", memory, "KiB"),
        ("CPU per request", cpu, "ns"),
    ):
        cells = [format_figure(value, unit) if unit else f"{value:,.0f}" for value in (native, green)]
        print_line(label, [*cells, f"{native / green:.1f}x less" if green < native else ""])
    print_line("Requests a second", [*(f"{1e9 / ns:,.0f}" for ns in elapsed), f"{elapsed[0] / elapsed[1]:.1f}x"])
    print("\nTo run a program of your own this way: scripts/run COMMAND...")


if __name__ == "__main__":
    main()
