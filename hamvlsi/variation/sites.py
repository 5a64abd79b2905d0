"""Every device of a chip in one flat list, and the mismatch that a trial gives each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hamvlsi.circuit.deck import GUESS, MODELS_FILE
from hamvlsi.circuit.design import Design
from hamvlsi.circuit.netlist import subcircuits
from hamvlsi.circuit.schematic import LINK, Cell, Part
from hamvlsi.circuit.testbench import CHIP, circuit_file
from hamvlsi.models.system import Floats
from hamvlsi.pdk.devices import Device
from hamvlsi.pdk.mismatch import Drawn, draw_count, mismatch_models
from hamvlsi.pdk.models import models_for
from hamvlsi.spice import ngspice
from hamvlsi.spice.fanout import branched

GROUND = "0"
LIMIT_SECONDS_A_DEVICE = 0.2


@dataclass(frozen=True)
class Site:
    path: str  # as ngspice names it in the testbench, such as xchip.xq0.xfast_p
    role: str  # its cell's kind and its part's name, without side or number: "neuron fast"
    device: Device
    nets: tuple[str, ...]  # as ngspice names them
    draws: range  # its places among a trial's random numbers


def sites_of(design: Design) -> tuple[Site, ...]:
    """In the order of their names, so that the placement does not change a trial's chip."""
    ports = {port: GROUND if port == "vss" else port for port in design.top.ports}
    sites, first = [], 0
    for site in sorted(_walk(design.top, CHIP, ports), key=lambda site: site.path):
        sites.append(replace(site, draws=range(first, first := first + draw_count(site.device))))
    return tuple(sites)


def draw(count: int, seed: int, trials: Sequence[int]) -> Floats:
    """A row of standard normal numbers for each trial, which depends on no other trial."""
    return np.array([np.random.default_rng([seed, k]).standard_normal(count) for k in trials])


def roles_of(sites: Sequence[Site]) -> np.ndarray:
    """The role of each of a trial's numbers."""
    return np.array([site.role for site in sites for _ in site.draws])


def for_dc_sweeps(design: Design) -> Design:
    """Without the wiring's capacitors, which only slow a sweep, and with each held net one node.

    A hold draws a current that the running chip does not, and a wire's resistance would turn that
    into an error of the held potential.
    """
    if design.extracted is None:
        return design
    held = "|".join(f"{re.escape(nets.u)}_[pm]" for nets in design.nodes)
    netlist = re.sub(rf"(?m)^(C\d+|R\d+ ({held})(\.\d+)?) .*\n", "", design.extracted)
    return replace(design, extracted=re.sub(rf"(?<= )({held})\.\d+(?= )", r"\1", netlist))


def nominal_files(design: Design) -> dict[str, str]:
    """What a deck of the chip without mismatch includes."""
    models = models_for(design.top.devices(), design.corner)
    return to_run(design, design.extracted or design.netlist, models)


def mismatched_files(design: Design, sites: Sequence[Site], draws: Floats) -> dict[str, str]:
    models = mismatch_models(design.top.devices(), design.corner)
    return to_run(design, mismatched_netlist(design, sites, draws), models)


def to_run(design: Design, netlist: str, models: str) -> dict[str, str]:
    return {circuit_file(design): branched(netlist, design.pins["vss"]), MODELS_FILE: models}


def run_briefly(text: str, design: Design, files: dict[str, str] | None = None) -> ngspice.Run:
    """A short analysis: of the chip without mismatch, unless `files` are given."""
    limit_seconds = 300 + LIMIT_SECONDS_A_DEVICE * sum(1 for _ in design.top.devices())
    return ngspice.run(text, files or nominal_files(design), limit_seconds)


def nets_of(sites: Sequence[Site]) -> list[str]:
    return list(dict.fromkeys(net for site in sites for net in site.nets))


def starting_from(text: str, sites: Sequence[Site], volts: Floats) -> str:
    """The deck with a guess at every net, in the order of `nets_of`, in place of its usual one.

    That one is quicker to load, but is not enough for high gains.
    """
    by_net = zip(nets_of(sites), volts, strict=True)
    guess = (f".nodeset v({net})={each:.4f}" for net, each in by_net if net.startswith(CHIP))
    return re.sub(r"(?m)^[VS]guess.*\n", "", text).replace(GUESS, "\n".join(guess))


def mismatched_netlist(design: Design, sites: Sequence[Site], draws: Floats) -> str:
    """The design's netlist, with its nets and instances named alike, as one chip came out."""
    by_path = {site.path: tuple(draws[site.draws].round(6).tolist()) for site in sites}

    def drawn(cell: Cell, path: str) -> Cell:
        def one(part: Part) -> Part:
            inner = f"{path}.x{part.name}"
            if isinstance(part.of, Cell):
                return replace(part, of=drawn(part.of, inner))
            return replace(part, of=Drawn(part.of, by_path[inner]))  # type: ignore[arg-type]

        return replace(cell, parts=tuple(map(one, cell.parts)))

    def with_draws(instance: re.Match[str]) -> str:
        its = by_path[f"{CHIP}.{instance[1]}"]
        return instance[0] + "".join(f" draw{k}={each}" for k, each in enumerate(its))

    title = (
        f"* Written by hamvlsi: {design.name} with mismatch. Draws are in standard deviations.\n"
    )
    if design.extracted:  # it is flat, and each device has its path in the schematic for a name
        return title + re.sub(r"(?m)^(x\S+) .*", with_draws, design.extracted)
    return title + subcircuits(drawn(design.top.renamed(design.pins), CHIP), design.name)


def _walk(cell: Cell, path: str, ports: dict[str, str]) -> Iterator[Site]:
    for part in cell.parts:
        inner = f"{path}.x{part.name}"
        nets = tuple(ports.get(net, f"{path}.{net}") for net in part.nets)
        if isinstance(part.of, Cell):
            yield from _walk(part.of, inner, dict(zip(part.of.ports, nets, strict=True)))
        else:
            name = re.sub(rf"(_upper|_lower|_[pm])?{LINK}\d+|_[pm]$|_?\d+(?=_|$)", "", part.name)
            yield Site(inner, f"{cell.kind} {name}", part.of, nets, range(0))
