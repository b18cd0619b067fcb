"""Draws CPU per request against connections."""

import subprocess
from pathlib import Path

from .measure import Entry
from .rows import EPOLL, GO, GREEN, NATIVE, TOKIO

SETTINGS = """
set terminal svg size 720,440 font "sans-serif,13" background "white"
set title "HTTP on one core (lower is better)"
set xlabel "Connections"
set ylabel "CPU per request (µs)"
set encoding utf8
set logscale x
set yrange [0:*]
set key top left reverse Left
set grid
set border 3
set tics nomirror
"""
COLOURS = {NATIVE: "#d55e00", GREEN: "#009e73", EPOLL: "#555555", TOKIO: "#cc79a7", GO: "#0072b2"}


def write_plot(results: dict[int, dict[str, Entry]], contenders: list[str], path: Path) -> None:
    curves, points = [], []
    for contender in contenders:
        style = f'linecolor "{COLOURS[contender]}" linewidth {3 if contender == GREEN else 1.5}'
        curves.append(f'"-" title "{contender}" with linespoints pointtype 7 pointsize 0.6 {style}')
        points += [f"{count} {entries[contender].median / 1000}" for count, entries in results.items()] + ["e"]
    ticks = ", ".join(f'"{count:,}" {count}' for count in results)
    script = "\n".join([SETTINGS, f"set xtics ({ticks})", "plot " + ", ".join(curves), *points, ""])
    path.write_bytes(subprocess.run(["gnuplot"], input=script.encode(), stdout=subprocess.PIPE, check=True).stdout)
