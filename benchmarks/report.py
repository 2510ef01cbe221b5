"""The measurements as Markdown, in pieces that can be printed as they become known."""

import math
import os
import platform
import statistics
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from benchmarks.libraries import Library, Striate, StriateElsewhere
from benchmarks.measurement import Row
from benchmarks.programs import PROGRAMS
from benchmarks.timing import WARM_UP_CALLS, Settings

FIRST_CALL_COLUMNS = ("First call", "Launches", "Peak MiB", "Results MiB")


def environment(striate: Striate, peers: Sequence[Library]) -> dict[str, Any]:
    devices = [each.device for each in (striate, *peers) if isinstance(each, Striate)]
    return {
        "hardware": {
            device.filter: f"{device.name} ({device.architecture}, {device.compute_units} "
            f"{'threads' if device.backend == 'cpu' else 'compute units'})"
            for device in (*devices, striate.module.Device("cpu"))
        },
        "versions": {"python": platform.python_version(), "numpy": np.__version__}
        | {each.package: str(each.module.__version__) for each in (striate, *peers)},
        "variables": {
            name: value for name, value in os.environ.items() if name.startswith("STRIATE_")
        },
    }


def describe_environment(machine: dict[str, Any]) -> list[str]:
    versions = ", ".join(f"{name} {version}" for name, version in machine["versions"].items())
    return [
        *(f"- Hardware: {name} is {hardware}" for name, hardware in machine["hardware"].items()),
        f"- Versions: {versions}",
        *(f"- Environment: {name}={value}" for name, value in machine["variables"].items()),
    ]


def heading(machine: dict[str, Any], settings: Settings, peers: Sequence[str]) -> str:
    warm_up = f"{WARM_UP_CALLS} warm-up calls"
    if settings.warm_up_seconds:
        warm_up = f"warming up for {settings.warm_up_seconds:g} s"
    columns = ["Program", Striate.label, *peers, "Of floor", *FIRST_CALL_COLUMNS]
    return "\n".join(
        [
            *describe_environment(machine),
            f"- Milliseconds on {settings.device} at n = {settings.size:,}: the median of "
            f"{settings.repeats} calls after {warm_up}.",
            "- In brackets: how many times as fast striate is.",
            *(
                f"- For {peer}, instead: its speed as a fraction of that on {settings.device}."
                for peer in peers
                if _is_elsewhere(peer)
            ),
            "- Of floor: the time that the inputs and results take at the speed of a copy, as a "
            "share of striate's.",
            "- The last four columns are striate's first call, in a new process with an empty "
            "kernel cache. Peak memory is beyond the inputs.",
            "",
            table_head(columns),
        ]
    )


def table_row(row: Row, peers: Sequence[str]) -> str:
    cells = [row.program, milliseconds(row, Striate.label)]
    cells += [peer_cell(row, peer) for peer in peers]
    if (first := row.first_call) is None:
        return table_line(cells + [""] * (1 + len(FIRST_CALL_COLUMNS)))
    cells.append(f"{row.floor_seconds / row.seconds[Striate.label]:.0%}")
    sizes = (figure(size / 2**20) for size in (first.peak_bytes, first.result_bytes))
    return table_line([*cells, figure(1000 * first.seconds), str(first.launches), *sizes])


def summary(rows: Sequence[Row], peers: Sequence[str]) -> dict[str, dict[str, float]]:
    """For each peer, over the large programs that both it and striate got right."""
    large = [row for row in rows if PROGRAMS[row.program].large]
    return {
        peer: {
            "geometric_mean": statistics.geometric_mean(ratios),
            "minimum": min(ratios),
            "programs": len(ratios),
        }
        for peer in peers
        if (ratios := [ratio for row in large if (ratio := _ratio(row, peer)) is not None])
    }


def ending(rows: Sequence[Row], peers: Sequence[str]) -> str:
    large = sum(program.large for program in PROGRAMS.values())
    return "\n".join(
        f"- {'Speed of' if _is_elsewhere(peer) else 'Against'} {peer}, over {figures['programs']} "
        f"of the {large} large programs: geometric mean "
        f"{_factor(figures['geometric_mean'], peer)}, minimum {_factor(figures['minimum'], peer)}."
        for peer, figures in summary(rows, peers).items()
    )


def print_failures(row: Row) -> None:
    for label, failure in row.failures.items():
        print(f"{label} failed on {row.program}: {failure}", file=sys.stderr)


def milliseconds(row: Row, label: str) -> str:
    if label in row.seconds:
        return figure(1000 * row.seconds[label])
    return "failed" if label in row.failures else "skipped"


def peer_cell(row: Row, peer: str) -> str:
    """The peer's time, and its ratio to striate's in brackets."""
    ratio = _ratio(row, peer)
    return milliseconds(row, peer) + ("" if ratio is None else f" ({_factor(ratio, peer)})")


def figure(value: float) -> str:
    """Three significant digits, but no exponent and at most three decimals."""
    decimals = 2 - math.floor(math.log10(value)) if value else 0
    return f"{value:.{min(max(decimals, 0), 3)}f}"


def table_head(columns: Sequence[str]) -> str:
    return f"{table_line(columns)}\n{table_line(['---'] + ['---:'] * (len(columns) - 1))}"


def table_line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _is_elsewhere(peer: str) -> bool:
    return peer.startswith(StriateElsewhere.prefix)


def _ratio(row: Row, peer: str) -> float | None:
    """A further device is the one on trial, so that the minimum is again the worst case."""
    return row.ratio(peer, Striate.label) if _is_elsewhere(peer) else row.ratio(Striate.label, peer)


def _factor(ratio: float, peer: str) -> str:
    return figure(ratio) + ("" if _is_elsewhere(peer) else "x")
