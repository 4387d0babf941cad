"""The headline ratios as bars, each with a mark at its target."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.tables import Row

# Text stays text and ids stay fixed, so that the file is small and changes only with the figures.
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "stream-miner", "font.size": 9}


@matplotlib.rc_context(_STYLE)
def draw(rows: Sequence[Row], file: Path) -> None:
    names = [row.headline for row in rows]
    ratios = [row.ratio.value for row in rows]
    targets = [row.target.bound for row in rows]
    figure = Figure(figsize=(7.5, 0.9 + 0.35 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.barh(names, [ratio - 1 for ratio in ratios], left=1, height=0.6, color="#7fb2dd")
    axes.scatter(targets, names, marker="|", s=260, color="black", label="target")
    for row in rows:
        axes.text(1.03, row.headline, str(row.ratio), va="center")
    axes.set(xscale="log", xlim=(min(1, *ratios), 1.2 * max(*ratios, *targets)))
    axes.set_xlabel("times faster than the peer's best method")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.xaxis.set_minor_formatter("")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower left", frameon=False, markerscale=0.6)
    figure.savefig(file, metadata={"Date": None})
