"""The picture of a Poincare section."""

from pathlib import Path

from matplotlib.figure import Figure

from hamvlsi.dynamics.chaos import Chaos
from hamvlsi.models.network import Network
from hamvlsi.report.picture import save_picture


def draw_section(path: Path, network: Network, chaos: Chaos) -> None:
    section, labels = chaos.section, network.system.labels
    assert section is not None
    figure = Figure(figsize=(7, 6), layout="constrained")
    axes = figure.subplots()
    axes.plot(*section.states[:, section.axes].T, ".", markersize=4)
    axes.set(xlabel=labels[section.axes[0]], ylabel=labels[section.axes[1]])
    verdict = f"Chaotic, with a Lyapunov exponent of {chaos.exponent:.2g}"
    axes.set_title(
        f"{network.identifier}: {len(section.states)} times that {labels[section.crossed]} rises "
        f"through {section.level:.4g}, up to t = {chaos.followed_until:.4g}\n"
        f"{verdict if chaos.chaotic else 'No chaos was found'}",
        fontsize=10,
    )
    save_picture(figure, path)
