"""Times the programs of an NPBench checkout in striate and its peers, and checks each result.

striate, CuPy and NumPy run each program's NumPy source, with only the import changed. That runs the
checkout's code, so use one that you trust. The exit status is 1 if striate fails, runs out of time
or gives a wrong result. A peer's failure is only reported.
"""

import argparse
import json
import statistics
from collections.abc import Sequence
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

from benchmarks import command_line, report
from benchmarks.libraries import Striate
from benchmarks.measurement import Row
from benchmarks.npbench.checkout import PRESETS, program_names
from benchmarks.npbench.contenders import PEERS, STRIATE, UNCHANGED, WITH_JIT, WITHOUT_JIT
from benchmarks.npbench.measurement import ENOUGH_SECONDS, ProgramRow, Settings, measure

# striate was tuned on these, so the others say more about a program that it has not seen.
TUNED = (
    "arc_distance",
    "cavity_flow",
    "cholesky",
    "compute",
    "durbin",
    "fdtd_2d",
    "floyd_warshall",
    "gemver",
    "hdiff",
    "jacobi_1d",
    "mandelbrot1",
    "mlp",
    "nbody",
    "seidel_2d",
    "softmax",
    "spmv",
    "syrk",
    "trisolv",
)
GROUPS = {"tuned": "Tuned programs", "others": "Other programs", "all": "All programs"}

Groups = dict[str, list[str]]
# By group, and then by peer.
Summary = dict[str, dict[str, dict[str, float]]]


def groups_of(names: list[str]) -> Groups:
    return {
        "tuned": [name for name in names if name in TUNED],
        "others": [name for name in names if name not in TUNED],
        "all": names,
    }


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = command_line.parser("npbench", __doc__, repeats=9)
    add = parser.add_argument
    add("checkout", type=Path, metavar="PATH", help="a checkout of github.com/spcl/npbench")
    add("--preset", choices=PRESETS, default="M", help="the sizes; default: %(default)s")
    add(
        "--programs",
        nargs="+",
        default=["all"],
        metavar="NAME",
        help=f"programs such as gemm, or the groups {', '.join(GROUPS)}; default: all",
    )
    add("--peers", nargs="*", choices=PEERS, help="default: those installed that suit the device")
    add(
        "--warm-up",
        type=float,
        default=1,
        metavar="SECONDS",
        help="of calls before the timed ones, the first included; default: %(default)s",
    )
    add(
        "--time-limit",
        type=command_line.count(1),
        default=120,
        metavar="SECONDS",
        help="for all of one library's calls of one program; default: %(default)s",
    )
    add("--keep-cache", action="store_true", help="use the usual kernel caches, not empty ones")
    way = parser.add_mutually_exclusive_group().add_argument
    way("--jit", action="store_true", help="put st.jit on each program's entry function")
    way(
        "--unchanged",
        action="store_true",
        help="run the untouched files, as python -m striate does",
    )
    add("--also-plain", action="store_true", help="with --jit, also time striate without it")

    options = parser.parse_args(arguments)
    if options.also_plain and not options.jit:
        parser.error("--also-plain needs --jit")
    names = program_names(options.checkout)
    if not names:
        parser.error(f"{options.checkout} is not an NPBench checkout: it has no bench_info/*.json")
    options.groups = groups_of(names)
    choices = {name: [name] for name in names} | options.groups
    for name in options.programs:
        if name not in choices:
            parser.error(f"{name} is not one of {', '.join(choices)}")
    options.programs = [name for name in names if any(name in choices[c] for c in options.programs)]

    # Beside OpenCL, the peers are those of the CPU.
    backend = "cuda" if options.device.backend == "cuda" else "cpu"
    suited = [name for name, peer in PEERS.items() if backend in peer.library.backends]
    if options.peers is None:
        options.peers = [name for name in suited if find_spec(PEERS[name].library.package)]
    for name in options.peers:
        if name not in suited:
            parser.error(f"{name} does not run on {options.device.filter}; leave it out of --peers")
    return options


def notes(settings: Settings) -> list[str]:
    cache = "the usual kernel cache" if settings.keep_cache else "an empty kernel cache"
    return [
        f"- Milliseconds on {settings.device} at preset {settings.preset}: the median of "
        f"{settings.repeats} calls, or of as many as fill {ENOUGH_SECONDS} s, after warming up for "
        f"{settings.warm_up_seconds:g} s.",
        *(["- striate has st.jit on each entry function."] if settings.jit else []),
        *(["- striate runs the untouched files."] if settings.unchanged else []),
        "- In brackets: how many times as fast striate is.",
        f"- First call: striate's, in a new process with {cache}.",
    ]


def table_row(row: ProgramRow, peers: Sequence[str]) -> str:
    first = row.first_seconds.get(Striate.label)
    return report.table_line(
        [
            row.program,
            report.milliseconds(row, Striate.label),
            "" if first is None else report.figure(1000 * first),
            *(report.peer_cell(row, peer) for peer in peers),
        ]
    )


def summary(rows: Sequence[Row], groups: Groups, peers: Sequence[str]) -> Summary:
    """For each group and peer, over the programs that both the peer and striate got right."""
    return {
        group: {
            peer: {"geometric_mean": statistics.geometric_mean(ratios), "programs": len(ratios)}
            for peer in peers
            if (ratios := _ratios([row for row in rows if row.program in names], peer))
        }
        for group, names in groups.items()
    }


def _ratios(rows: Sequence[Row], peer: str) -> list[float]:
    return [ratio for row in rows if (ratio := row.ratio(Striate.label, peer)) is not None]


def ending(means: Summary, groups: Groups) -> list[str]:
    return [
        f"- {GROUPS[group]}, against {peer}: geometric mean "
        f"{report.figure(figures['geometric_mean'])}x, over {figures['programs']} of "
        f"{len(groups[group])}."
        for group, by_peer in means.items()
        for peer, figures in by_peer.items()
    ]


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    device = options.device.filter
    settings = Settings(
        checkout=str(options.checkout.resolve()),
        preset=options.preset,
        device=device,
        repeats=options.repeats,
        warm_up_seconds=options.warm_up,
        time_limit_seconds=options.time_limit,
        keep_cache=options.keep_cache,
        jit=options.jit,
        unchanged=options.unchanged,
    )
    chosen = {PEERS[name].library: PEERS[name] for name in options.peers}
    if options.also_plain:
        chosen = {WITHOUT_JIT.library: WITHOUT_JIT} | chosen
    peers = command_line.load(list(chosen), device)
    ours = WITH_JIT if options.jit else UNCHANGED if options.unchanged else STRIATE
    contenders = [ours, *(chosen[type(peer)] for peer in peers)]
    labels = [peer.label for peer in peers]
    machine = report.environment(Striate(device), peers)
    head = report.table_head(["Program", Striate.label, "First call", *labels])
    print(*report.describe_environment(machine), *notes(settings), "", head, sep="\n", flush=True)

    rows: list[ProgramRow] = []
    for name in options.programs:
        row = measure(name, contenders, settings)
        rows.append(row)
        print(table_row(row, labels), flush=True)
        report.print_failures(row)
        # Written after every row, so that an interrupted run keeps what it measured.
        if options.json is not None:
            measured = {
                "rows": [asdict(row) for row in rows],
                "summary": summary(rows, options.groups, labels),
            }
            options.json.write_text(json.dumps(machine | asdict(settings) | measured, indent=2))

    print("", *ending(summary(rows, options.groups, labels), options.groups), sep="\n")
    return int(any(row.striate_failed() for row in rows))
