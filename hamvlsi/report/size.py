"""The curve of area against yield."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from hamvlsi.report.picture import save_picture
from hamvlsi.variation.sizing_search import settings_text


def draw_curve(path: Path, facts: Mapping[str, Any]) -> None:
    """`facts` is the result's JSON."""
    figure = Figure(figsize=(7.5, 4.8), layout="constrained")
    axes, curve = figure.subplots(), sorted(facts["curve"], key=lambda point: point["area_um2"])
    areas_mm2 = [point["area_um2"] / 1e6 for point in curve]
    axes.plot(areas_mm2, [point["yield"] for point in curve], color="0.75", linewidth=1)
    for point, area in zip(curve, areas_mm2, strict=True):
        yield_, (low, high) = point["yield"], point["interval"]
        chosen = facts["passed"] and point["design_hash"] == facts["design_hash"]
        colour = "tab:green" if chosen else "tab:blue" if point["fits"] else "tab:red"
        axes.errorbar(area, yield_, [[yield_ - low], [high - yield_]], fmt="o", color=colour)
        label = f"{point['sizing']:g}"
        if point["copies"] > 1:
            label += f" x {point['copies']}"
        if not point["fits"]:
            label += ", too large"
        axes.annotate(label, (area, yield_), xytext=(6, -11), textcoords="offset points")
    axes.axhline(facts["wanted_yield"], color="tab:green", linestyle="--", label="wanted")
    axes.axhline(facts["ceiling"], color="0.4", linestyle=":", label="the most that area buys")
    outcome = settings_text(facts["sizing"], facts["copies"]) if facts["passed"] else "no sizing"
    title = f"{facts['name']}: {outcome} gives {100 * facts['wanted_yield']:g}%"
    axes.set_title(title, parse_math=False)
    axes.set_xlabel("area (mm²), with each point's sizing x copies")
    axes.set_ylabel("yield, with its 95% interval")
    axes.margins(x=0.15)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    save_picture(figure, path)
