"""The picture of basins of attraction."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hamvlsi.dynamics.basins import UNSETTLED, Basins
from hamvlsi.models.network import Network
from hamvlsi.report.picture import save_picture

MAX_NAMED = 16
MAX_SIGNS = 24  # the legend gives an equilibrium's signs for up to this many nodes


def draw_basins(path: Path, network: Network, basins: Basins) -> None:
    system, found, (a, b) = network.system, basins.equilibria, basins.axes
    ends, which, areas = np.unique(basins.ends, return_inverse=True, return_counts=True)
    palette = [*colormaps["Set3"](np.r_[0:8, 9:12])[:, :3], *colormaps["Set2"](np.arange(7))[:, :3]]
    colours = np.resize(palette, (len(ends), 3))
    colours[ends == UNSETTLED] = to_rgb("0.75")
    figure = Figure(figsize=(10, 6.5), layout="constrained")
    axes = figure.subplots()
    extent = (*basins.across[[0, -1]], *basins.up[[0, -1]])
    image = colours[which.reshape(basins.ends.shape)]
    axes.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="nearest")
    axes.set(xlabel=system.labels[a], ylabel=system.labels[b], xlim=extent[:2], ylim=extent[2:])

    keys = []
    for index in np.sort(np.argsort(-areas, kind="stable")[:MAX_NAMED]):
        end, label = ends[index], "does not settle"
        if end != UNSETTLED:
            state = found.states[end]
            label = f"{end}: {found.kinds[end]}"
            if system.pairs <= MAX_SIGNS:
                signs = np.sign(state[: system.pairs]).astype(int)
                label += "  " + "".join("0+\N{MINUS SIGN}"[sign] for sign in signs)
            axes.plot(state[a], state[b], "o", color=colours[index], mec="black", markersize=9)
        keys.append(Patch(facecolor=colours[index], edgecolor="0.3", label=label))
    held = "at the values given"
    if network.start is not None and np.array_equal(basins.through, network.start):
        held = "at their start, which the star marks"
        axes.plot(*basins.through[[a, b]], "k*", markersize=13)
    figure.legend(
        handles=keys,
        loc="outside right center",
        title="ends on equilibrium",
        frameon=False,
        prop={"family": "monospace"},
    )
    axes.set_title(
        f"{network.identifier}: basins of attraction\nThe other states begin {held}. "
        "Dots: the equilibria, projected.",
        fontsize=10,
    )
    save_picture(figure, path)
