"""`analyze` describes a network's motion without running it."""

from dataclasses import replace
from pathlib import Path

from hamvlsi.flow.arguments import NetworkOrPath, as_network
from hamvlsi.progress import watching
from hamvlsi.results.analysis import Analysis, Portrait, modal_analysis
from hamvlsi.results.portrait import Section, phase_portrait
from hamvlsi.storage import write_json


def analyze(
    network: NetworkOrPath, out: Path | str | None = None, *, section: Section | None = None
) -> Analysis | Portrait:
    """Describe the motion, bounded or not: a linear one by its modes, any other by its equilibria.

    With `out`, also write NAME_analysis.json there, and NAME_basins.png if there are several
    attractors. `section` chooses the plane of that picture. A conservative non-linear motion of
    several q-p pairs gets NAME_poincare.png.
    """
    network = as_network(network)
    folder, system = None if out is None else Path(out), network.system
    linear = system.linear and not section
    with watching("Analysing", lambda: 0):
        analysis = (
            modal_analysis(network) if linear else phase_portrait(network, section, bool(folder))
        )
    if folder and isinstance(analysis, Portrait) and analysis.basins:
        from hamvlsi.report.basins import draw_basins

        picture = network.output(folder, f"{network.identifier}_basins.png")
        draw_basins(picture, network, analysis.basins)
        analysis = replace(analysis, picture=picture)
    chaos = analysis.chaos if isinstance(analysis, Portrait) else None
    if folder and isinstance(analysis, Portrait) and chaos and chaos.section:
        from hamvlsi.report.poincare import draw_section

        picture = network.output(folder, f"{network.identifier}_poincare.png")
        draw_section(picture, network, chaos)
        analysis = replace(analysis, picture=picture)
    if folder:
        path = network.output(folder, f"{network.identifier}_analysis.json")
        write_json(path, analysis.to_json(), indent=2)
    return analysis
