"""The command line of scripts/bench."""

import argparse
import shlex
import sys
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from .measure import BUILD, Entry, entries_of, measure
from .plot import write_plot
from .rows import CONTENDERS, GROUPS, PLOT, PLOTTED_CONNECTIONS, Group
from .table import Table


def positive_number(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    return int(positive_number(str(int(text))))


def contender_list(text: str) -> list[str]:
    known = {contender.split()[0].lower(): contender for contender in CONTENDERS}
    try:
        return [known[name] for name in text.lower().split(",")]
    except KeyError:
        raise argparse.ArgumentTypeError(f"choose from {','.join(known)}") from None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description="Compare green threads with native ones, Tokio, Go and an epoll loop.",
        epilog="The exit status is 1 if a run failed. A missed floor is only shown.",
    )
    groups = ", ".join(group.name for group in GROUPS)
    add = parser.add_argument
    add("names", nargs="*", metavar="ROW", help=f"a row, a pattern such as 'http-*', a group ({groups}), all or plot")
    add("-r", "--rounds", type=count, help="runs of each contender")
    add("-s", "--seconds", type=positive_number, help="time measured in each run")
    add("-c", "--contenders", type=contender_list, default=list(CONTENDERS), help="only these, as in native,green")
    add("-l", "--list", action="store_true", help="show the rows and their commands, which run in build/")
    add("-o", "--output", type=Path, default=BUILD / "connections.svg", help="where plot writes its SVG")
    return parser.parse_intermixed_args()


def choose(names: list[str]) -> list[Group]:
    """The groups, each cut down to the rows that the names ask for."""

    def asks_for(name: str, group: Group, row_name: str) -> bool:
        return name in ("all", group.name) or fnmatchcase(row_name, name)

    for name in names:
        if name != PLOT.name and not any(asks_for(name, group, row.name) for group in GROUPS for row in group.rows):
            sys.exit(f"bench: there is no row or group '{name}'; scripts/bench --list all shows them")
    chosen = [
        replace(group, rows=[row for row in group.rows if any(asks_for(name, group, row.name) for name in names)])
        for group in GROUPS
    ]
    return [group for group in chosen if group.rows] + ([PLOT] if PLOT.name in names else [])


def list_group(group: Group, contenders: list[str]) -> None:
    for row in group.rows:
        print(f"{row.name} ({group.name}): {row.title}")
        for entry in entries_of(row, contenders, group.seconds):
            print(f"    {shlex.join(entry.command())}")


def run_group(group: Group, contenders: list[str], table: Table) -> list[dict[str, Entry]]:
    table.print_heading(group, contenders)
    results = []
    for row in group.rows:
        results.append(measure(row, contenders, group.rounds, group.seconds))
        table.print_row(row, results[-1])
    return results


def main() -> int:
    arguments = parse_arguments()
    table = Table()
    for group in choose(arguments.names or [GROUPS[0].name]):
        group = replace(group, rounds=arguments.rounds or group.rounds, seconds=arguments.seconds or group.seconds)
        if arguments.list:
            list_group(group, arguments.contenders)
            continue
        results = run_group(group, arguments.contenders, table)
        if group.name == PLOT.name and not table.score["failed"]:
            write_plot(dict(zip(PLOTTED_CONNECTIONS, results)), table.columns, arguments.output)
            print(f"Wrote {arguments.output}")
    if not arguments.list:
        table.print_ending()
    return 1 if table.score["failed"] else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
