"""The size of layouts, their parasitics, and the time that they take."""

import json
import os
import re
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np

from hamvlsi import checks
from hamvlsi.checks.symmetry import schematic_names
from hamvlsi.checks.tools import PDK_FILES, missing_for_signoff
from hamvlsi.errors import ToolError
from hamvlsi.flow.layout import draw, layout_circuit
from hamvlsi.flow.netlist import Circuit, netlist
from hamvlsi.flow.verify import verify_circuit
from hamvlsi.models import Chip, Network, hamiltonian, hopfield, load, read_matrix
from hamvlsi.models.writer import save

ROOT = Path(__file__).resolve().parents[1]
MATRICES = ROOT.parent / "shared/data/matrices"

MAGIC_SCRIPT = """
gds maskhints yes
gds read {gds}
load {gds.stem}
flatten -dotoplabels flat
load flat
select top cell
port makeall
extract all
ext2spice lvs
ext2spice cthresh 0
ext2spice subcircuit top on
ext2spice -o magic.spice
"""
FARADS = {"": 1, "p": 1e-12, "f": 1e-15, "a": 1e-18}

Rows = Iterator[Sequence[object]]


def example(name: str) -> Circuit:
    return netlist(load(ROOT / f"examples/{name}.toml"))


def plucked(stiffness: object, pairs: int, name: str) -> Network:
    return hamiltonian(stiffness, -1, q=np.eye(pairs)[0], name=name)


def from_matrix(name: str) -> Network:
    matrix = read_matrix(MATRICES / f"{name}.mtx")
    return plucked(matrix, matrix.shape[0], name)


def shuffled(graph: nx.Graph) -> np.ndarray:
    nodes = list(graph)
    return nx.to_numpy_array(graph, [nodes[k] for k in np.random.default_rng(48).permutation(48)])


def sizes(folder: Path) -> Rows:
    """The examples, drawn

    `layout`, measured on the GDS. Wire and vias are those of the signals between the cells.
    "Clean" is under our DRC and LVS.
    """
    yield "network", "neurons", "synapses", "size (um)", "area (mm^2)", "wire (mm)", "vias", "clean"
    for path in sorted((ROOT / "examples").glob("*.toml")):
        result = layout_circuit(example(path.stem), folder)
        design, size = result.circuit.design, result.measures
        yield (
            path.stem,
            len(design.neurons),
            len(design.connections),
            f"{size.width_um:.0f} x {size.height_um:.0f}",
            size.area_um2 / 1e6,
            size.wire_length_um / 1000,
            size.vias,
            "yes" if result.passed else "NO",
        )


def placement(folder: Path) -> Rows:
    """What the placement saves in silicon

    Networks of 48 pairs or nodes, shuffled: with `--order given`, and then optimised.
    """
    yield "network", "area (mm^2)", "wire (mm)", "vias"
    graphs = {
        "chain": nx.path_graph(48),
        "ladder": nx.ladder_graph(24),
        "6 x 8 grid": nx.grid_2d_graph(6, 8),
    }
    joined = {name: shuffled(graph) for name, graph in graphs.items()}
    networks = {
        name: plucked(np.diag(1 + each.sum(axis=0)) - each, 48, "springs")
        for name, each in joined.items()
    }
    networks["Hopfield ladder"] = hopfield(joined["ladder"], u=np.full(48, 0.2), gain=2)
    for name, network in networks.items():
        one, other = (
            draw(netlist(replace(network, chip=chip)), folder)[2]
            for chip in (Chip(order="given"), Chip())
        )
        yield (
            name,
            f"{one.area_um2 / 1e6:.3f}, {other.area_um2 / 1e6:.3f}",
            f"{one.wire_length_um / 1000:.0f}, {other.wire_length_um / 1000:.0f}",
            f"{one.vias}, {other.vias}",
        )


def speed(folder: Path) -> Rows:
    """The speed of `layout`

    The whole command, with DRC, LVS and the picture, once the sizing and the placement are cached.
    The matrix is S, with unit masses.
    """
    yield "matrix", "synapses", "area (mm^2)", "processor time (s)", "elapsed (s)", "GB", "clean"
    for name in ("bcsstk01", "494_bus"):
        path = save(from_matrix(name), folder)
        synapses = len(netlist(load(path)).design.connections)
        command = [Path(sys.executable).with_name("hamvlsi"), "layout", path, "-o", name, "--json"]
        before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        facts = json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)
        elapsed, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        clean = "yes" if facts["passed"] else "NO"
        yield (
            name,
            synapses,
            facts["area_um2"] / 1e6,
            seconds,
            elapsed,
            after.ru_maxrss / 1e6,
            clean,
        )


def totals_of(capacitances: Mapping[tuple[str, str], float]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for pair, farads in capacitances.items():
        totals.update(dict.fromkeys(pair, farads))
    return totals


def accuracy(circuit: Circuit, extracted: str | None) -> list[str]:
    facts = verify_circuit(replace(circuit, extracted=extracted)).to_json()
    return [f"{facts[key]:.2%}" for key in ("trajectory_error", "energy_drift", "time_scale_error")]


def resistance(folder: Path) -> Rows:
    """What each parasitic costs

    `verify` of the chain of 4, with more and more of its extraction.
    """
    yield "netlist", "trajectory error", "energy drift", "time-scale error"
    circuit = example("chain")
    found = checks.extract(draw(circuit, folder)[1], circuit.design.name, circuit.design.netlist)
    netlists = {
        "the schematic": None,
        "with capacitance": replace(found, supplies={}, wires={}).netlist(),
        "and the resistance of the supplies and the tails (the default)": found.netlist(),
        "and the signals' resistance": found.netlist(resistance=True),
    }
    for title, text in netlists.items():
        yield title, *accuracy(circuit, text)


def magics_capacitances(circuit: Circuit, gds: Path) -> dict[tuple[str, str], float]:
    """Under the schematic's names, found by pairing the nets of the two netlists."""
    (gds.parent / "extract.tcl").write_text(MAGIC_SCRIPT.format(gds=gds))
    settings = Path(os.environ["PDK_ROOT"], PDK_FILES["magic"])
    command = ["magic", "-dnull", "-noconsole", "-rcfile", settings, "extract.tcl"]
    subprocess.run(command, cwd=gds.parent, input=b"", capture_output=True, check=True)
    text = (gds.parent / "magic.spice").read_text().lower()
    devices = re.sub(r"(?m)^c.*$", "", text).replace("_po_0p35 ", "_po w=0.35 ")
    names = schematic_names(devices, "flat", circuit.design.netlist, circuit.design.name)
    found: Counter[tuple[str, str]] = Counter()
    for *nets, value, unit in re.findall(r"(?m)^c\d+ (\S+) (\S+) ([-+.\de]+)([pfa]?)", text):
        found[tuple(sorted(names[net] for net in nets))] += float(value) * FARADS[unit]
    return found


def magic(folder: Path) -> Rows:
    """Our extraction beside magic's

    Our capacitance over magic's, without the supplies: the median, and from 5% to 95%. The last
    column is `verify` with those of magic in place of ours. It needs the tools of `--signoff`.
    """
    if missing := missing_for_signoff():
        raise ToolError(f"cannot find: {'; '.join(missing)}")
    yield "example", "a net's total", "couplings over 0.5 fF", "trajectory error / energy drift"
    for name in ("oscillator", "two_pair", "chain"):
        circuit = example(name)
        gds = draw(circuit, folder)[1]
        found = checks.extract(gds, circuit.design.name, circuit.design.netlist)
        theirs, supplies = magics_capacitances(circuit, gds), {"vdd", "vss"}
        totals = totals_of(found.capacitances)
        nets = [totals[net] / c for net, c in totals_of(theirs).items() if net not in supplies]
        large = (pair for pair, c in theirs.items() if c > 5e-16 and supplies.isdisjoint(pair))
        couplings = [found.between(*pair) / theirs[pair] for pair in large]
        spreads = (np.percentile(each, [50, 5, 95]) for each in (nets, couplings))
        figures = accuracy(circuit, replace(found, capacitances=theirs).netlist())
        ratios = ("{:.2f} ({:.2f} to {:.2f})".format(*each) for each in spreads)
        yield name, *ratios, " / ".join(figures[:2])


def sensitive_femtofarads(circuit: Circuit, gds: Path) -> dict[str, list[float]]:
    """The capacitances that the circuit feels, for each neuron or synapse that has them."""
    design = circuit.design
    found = checks.extract(gds, design.name, design.netlist)
    totals = totals_of(found.capacitances)

    def mean(stem: str) -> float:
        return (totals[f"{stem}_p"] + totals[f"{stem}_m"]) / 2

    def differential(one: str, other: str) -> float:
        signs = {"pp": 1, "mm": 1, "pm": -1, "mp": -1}
        return (
            sum(k * found.between(f"{one}_{s[0]}", f"{other}_{s[1]}") for s, k in signs.items()) / 2
        )

    nets = design.nets
    farads = {
        "`f`, with the resistor's and the gate's own edges": [mean(f"x{n.out}.f") for n in nets],
        "the replica's `drain`": [mean(f"x{n.out}.drain") for n in nets],
        "a synapse's `drain`": [
            mean(f"x{design.wire(c).name}.drain") for c in design.connections if c.term.sources
        ],
        "`out` and `late` to `sum`, differential": [
            differential(n.out, n.sum) + differential(f"x{n.out}.late", n.sum) for n in nets
        ],
        "`u` to its own `sum`, differential": [differential(n.u, n.sum) for n in nets],
        "`u` to another's `sum`, differential": [
            differential(one.u, other.sum) for one in nets for other in nets if one != other
        ],
        "`run` to `sum_p`, less to `sum_m`": [
            found.between("run", f"{n.sum}_p") - found.between("run", f"{n.sum}_m") for n in nets
        ],
        "`zero_n` to `kept_p`, less to `kept_m`": [
            found.between("zero_n", f"x{n.out}.kept_p")
            - found.between("zero_n", f"x{n.out}.kept_m")
            for n in nets
        ],
        "all of `sum_p`, less all of `sum_m`": [
            totals[f"{n.sum}_p"] - totals[f"{n.sum}_m"] for n in nets
        ],
        "`sum`": [mean(n.sum) for n in nets],
        "`u`": [mean(n.u) for n in nets],
    }
    return {name: [1e15 * each for each in values] for name, values in farads.items()}


def parasitics(folder: Path) -> Rows:
    """The wiring's capacitance on delicate nets

    Extracted, over all the neurons or synapses of two examples.
    """
    names = ("chain", "dense8")
    yield "wiring capacitance (fF), least to most", *names
    circuits = map(example, names)
    columns = [sensitive_femtofarads(circuit, draw(circuit, folder)[1]) for circuit in circuits]
    for row in columns[0]:
        yield row, *(f"{min(each[row]):.3f} to {max(each[row]):.3f}" for each in columns)


TABLES = {
    table.__name__: table for table in (sizes, placement, parasitics, resistance, speed, magic)
}
SLOW = ("sizes", "placement", "resistance", "speed", "magic")
