"""The report's plots, as SVG."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reidstream.arrays import Floats
from reidstream.training.evaluation import Figures


def _axes(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure((5.4, 3.4), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _svg(figure: Figure) -> bytes:
    figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
    return buffer.getvalue()


def cmc(rows: Mapping[str, Figures]) -> bytes:
    figure, axes = _axes("Rank", "Matched (%)")
    ranks = np.arange(1, 51)
    for name, figures in rows.items():
        curve, spread = figures.curve[: len(ranks)], figures.spread[: len(ranks)]
        axes.plot(ranks, curve, label=name.strip().replace("$", r"\$"))
        axes.fill_between(ranks, curve - spread, curve + spread, alpha=0.15)
    axes.set(xlim=(1, len(ranks)), ylim=(0, 100))
    axes.legend(frameon=False, fontsize="small")
    return _svg(figure)


def spectra(pairs: Mapping[str, tuple[Floats, Floats]]) -> bytes:
    figure, axes = _axes("Eigenvalue's number", "Variance")
    for name, (before, after) in pairs.items():
        floor, numbers = max(1e-7 * before[0], 1e-12), np.arange(1, len(before) + 1)
        (line,) = axes.semilogy(numbers, np.maximum(after, floor), label=f"{name}, after")
        axes.semilogy(numbers, np.maximum(before, floor), ":", color=line.get_color(), label=f"{name}, before")
    axes.legend(frameon=False, fontsize="small")
    return _svg(figure)


def histograms(same: Floats, different: Floats) -> bytes:
    figure, axes = _axes("Score (log-odds of the same person)", "Density")
    edges = np.histogram_bin_edges(np.r_[same, np.quantile(np.r_[different, same], (0.002, 1))], 60).tolist()
    for name, scores in (("Same person", same), ("Different people", different)):
        counts = np.histogram(scores, edges)[0]
        axes.stairs(counts / max(counts.sum(), 1) / np.diff(edges), edges, fill=True, alpha=0.55, label=name)
    axes.legend(frameon=False, fontsize="small")
    return _svg(figure)


def bars(shares: Mapping[str, float]) -> bytes:
    figure, axes = _axes("Share of the score's deviation (%)", "")
    axes.bar_label(axes.barh(list(shares), list(shares.values())), fmt="%.0f", padding=3)
    axes.invert_yaxis()
    return _svg(figure)
