"""Draws docs/speed.svg from the tables of docs/performance.md: `python scripts/chart.py`."""

import re
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

DOCS = Path(__file__).resolve().parents[1] / "docs"
# The heading above each table, and the title of its panel.
PANELS = {
    "GPU yardstick": "Yardstick on an H200",
    "CPU yardstick": "Yardstick on 2 cores",
    "NPBench on a GPU": "NPBench on an H200",
    "NPBench on the CPU": "NPBench on 2 cores",
}
MARKERS = {
    "NumPy": ("o", "#0072b2"),
    "CuPy": ("s", "#009e73"),
    "jax.jit": ("^", "#cc79a7"),
    "torch.compile": ("D", "#d55e00"),
}

Ratios = dict[str, dict[str, float]]


def ratios_under(heading: str) -> Ratios:
    """By program and then by peer, from the first table under the heading."""
    section = (DOCS / "performance.md").read_text().partition(f"# {heading}\n")[2]
    table = re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE)[0]
    head, _, *rows = (line.strip("| ").split(" | ") for line in table.splitlines())
    return {
        row[0]: {
            peer: float(found[1])
            for peer, cell in zip(head, row, strict=True)
            if (found := re.search(r"\(([\d.]+)x\)", cell))
        }
        for row in rows
    }


def draw(axes: Axes, title: str, ratios: Ratios) -> None:
    for peer, (marker, colour) in MARKERS.items():
        points = [(row[peer], y) for y, row in enumerate(ratios.values()) if peer in row]
        if points:
            xs, ys = zip(*points, strict=True)
            axes.plot(xs, ys, marker, color=colour, markersize=5, label=peer)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:g}x"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yticks(range(len(ratios)), list(ratios))
    axes.invert_yaxis()
    axes.grid(color="#e4e4e4")
    axes.set_title(title, loc="left")


def main() -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "striate", "font.size": 9})
    figure = Figure(figsize=(10, 8), layout="constrained")
    grid = figure.add_gridspec(2, 2, height_ratios=[10, 17])
    for number, (heading, title) in enumerate(PANELS.items()):
        draw(figure.add_subplot(grid[divmod(number, 2)]), title, ratios_under(heading))
    marks = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend([marks[peer] for peer in MARKERS], MARKERS, loc="outside upper center", ncols=4)
    figure.supxlabel("How many times as fast striate is. Left of the black line, it loses.")
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
