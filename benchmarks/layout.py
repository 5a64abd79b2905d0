"""The size of layouts in sigmoid cells, their parasitics, and the time that they take."""

import json
import math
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
import sigmoid

from hamvlsi import checks
from hamvlsi.checks.circuit import TRANSISTOR
from hamvlsi.checks.symmetry import schematic_names
from hamvlsi.checks.tools import missing_for_signoff
from hamvlsi.errors import ToolError
from hamvlsi.flow.layout import draw, layout_circuit
from hamvlsi.flow.netlist import netlist
from hamvlsi.flow.verify import verify_circuit
from hamvlsi.models import Network, hopfield, load, read_matrix
from hamvlsi.models.writer import save
from hamvlsi.results.circuit import Circuit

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
MAGIC_MISSES = re.compile(r"\.(f|late|boost)_[pm]")
FARADS = {"": 1, "p": 1e-12, "f": 1e-15, "a": 1e-18}

Rows = Iterator[Sequence[object]]


def example(name: str) -> Circuit:
    return netlist(sigmoid.example(name))


def plucked(stiffness: object, pairs: int, name: str) -> Network:
    return sigmoid.hamiltonian(stiffness, -1, q=np.eye(pairs)[0], name=name)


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
    for name in sigmoid.NAMES:
        result = layout_circuit(example(name), folder)
        design, size = result.circuit.design, result.measures
        yield (
            name,
            design.hardware.neuron_count,
            design.hardware.synapse_count,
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
        "random, 3 neighbours each": nx.random_regular_graph(3, 48, seed=1),
        "random, 72 springs": nx.gnm_random_graph(48, 72, seed=3),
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
            for chip in (sigmoid.chip(order="given"), sigmoid.chip())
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
        synapses = len(netlist(load(path)).design.hardware.connections)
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
    facts = verify_circuit(circuit.simulating(extracted)).to_json()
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
    process = circuit.design.hardware.process
    settings = Path(os.environ["PDK_ROOT"], process.physical.signoff.files["magic"])
    command = ["magic", "-dnull", "-noconsole", "-rcfile", settings, "extract.tcl"]
    subprocess.run(command, cwd=gds.parent, input=b"", capture_output=True, check=True)
    text = (gds.parent / "magic.spice").read_text().lower()
    devices = re.sub(r"(?m)^c.*$", "", text)
    for theirs, ours in process.physical.signoff.magic_devices.items():
        devices = devices.replace(f"{theirs} ", f"{ours} ")
    names = schematic_names(devices, "flat", circuit.design.netlist, circuit.design.name, process)
    found: Counter[tuple[str, str]] = Counter()
    for *nets, value, unit in re.findall(r"(?m)^c\d+ (\S+) (\S+) ([-+.\de]+)([pfa]?)", text):
        # A tile's spare pins reach no device, and stand still.
        one, other = sorted(
            names.get(net, circuit.design.hardware.pins["vss"].lower()) for net in nets
        )
        if one != other:
            found[one, other] += float(value) * FARADS[unit]
    return found


def magic(folder: Path) -> Rows:
    """Our extraction beside magic's

    Our capacitance over magic's, without the supplies: the median, and from 5% to 95%. Then the
    trajectory error and energy drift of `verify` with ours, with magic's, and with magic's but for
    the nets of the resistors and of the small capacitors' top plates. It needs `--signoff`'s tools.
    """
    if missing := missing_for_signoff():
        raise ToolError(f"cannot find: {'; '.join(missing)}")
    yield "example", "a net's total", "couplings over 0.5 fF", "ours", "magic's", "with ours there"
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
        mended = {pair: c for pair, c in theirs.items() if not MAGIC_MISSES.search(str(pair))}
        mended |= {p: c for p, c in found.capacitances.items() if MAGIC_MISSES.search(str(p))}
        choices = (replace(found, capacitances=c) for c in (found.capacitances, theirs, mended))
        figures = [" / ".join(accuracy(circuit, each.netlist())[:2]) for each in choices]
        ratios = ("{:.2f} ({:.2f} to {:.2f})".format(*each) for each in spreads)
        yield name, *ratios, *figures


def doubt(folder: Path) -> Rows:
    """What an error in the extraction would cost

    The chain of 4 as drawn, with the capacitance of one kind of net 25% lower and then higher.
    These delays partly cancel, which scaling them all alike does not show.
    """
    yield "nets", "error / drift, x 0.75", "error / drift, x 1.25"
    circuit = example("chain")
    found = checks.extract(draw(circuit, folder)[1], circuit.design.name, circuit.design.netlist)
    f, synapses, replica = r"\.f_[pm]", r"from_\w+\.drain", r"x[pq]\d+\.drain"
    kinds = {
        "`f`, between the resistor and the buffer": {f: 1},
        "the synapses' `drain`": {synapses: 1},
        "the replica's `drain`": {replica: 1},
        "all three, the synapses' the other way": {f: 1, replica: 1, synapses: -1},
    }

    def figures(signs: Mapping[str, int], change: float) -> str:
        scaled = {
            pair: c * (1 + change * sum(k for net, k in signs.items() if re.search(net, str(pair))))
            for pair, c in found.capacitances.items()
        }
        return " / ".join(accuracy(circuit, replace(found, capacitances=scaled).netlist())[:2])

    for title, signs in kinds.items():
        yield title, figures(signs, -0.25), figures(signs, 0.25)


def copies(folder: Path) -> Rows:
    """Copies, as drawn

    `verify --post-layout --copies` of `two_pair`.
    """
    yield "copies", "size (um)", "trajectory error", "energy drift", "time-scale error"
    network = example("two_pair").network
    for count in (1, 2, 3, 6, 16):
        drawn = layout_circuit(netlist(replace(network, chip=sigmoid.chip(copies=count))), folder)
        size = f"{drawn.measures.width_um:.0f} x {drawn.measures.height_um:.0f}"
        yield count, size, *accuracy(drawn.circuit, drawn.extracted(1)[0].extracted)


def tilted(found: checks.Extraction, names: str, millivolts_a_mm: tuple[float, float]) -> str:
    """Its netlist, with a source in series with each of these gates to stand for its threshold."""
    text = found.netlist()
    for k, device in enumerate(found.devices):
        if device.terminals == TRANSISTOR and re.search(names, device.name):
            volts = 1e-6 * np.dot(millivolts_a_mm, device.place_um)
            line = rf"(?m)^({re.escape(device.name)} \S+) (\S+)"
            text = re.sub(line, rf"Vtilt{k} \2 tilt{k} {volts}\n\1 tilt{k}", text)
    return text


def gradients(folder: Path) -> Rows:
    """A gradient of the threshold across the die

    `verify --post-layout`, with each transistor's threshold moved by the gradient at its centroid.
    The foundry's models give no gradient, so those here are only a yardstick. The chain zeroes its
    offsets, and `lynx_hare` cannot. A pair's random offset is from the foundry's 3.4 mV um.
    """
    circuits = [example(name) for name in ("chain", "lynx_hare")]
    yield "network", "chain", "lynx_hare"
    chips = [checks.extract(draw(c, folder)[1], c.design.name, c.design.netlist) for c in circuits]
    cases = {
        "no gradient": ("", (0, 0)),
        "10 mV/mm across, on the synapses' pairs alone": (r"\.xpair_", (10, 0)),
        "1 mV/mm across, on every transistor": ("", (1, 0)),
        "1 mV/mm upwards, on every transistor": ("", (0, 1)),
    }
    for title, case in cases.items():
        runs = (accuracy(c, tilted(found, *case)) for c, found in zip(circuits, chips, strict=True))
        yield f"error / drift: {title}", *(" / ".join(run[:2]) for run in runs)
    apart_um, even = zip(*(zip(*pair_spacings(found), strict=True) for found in chips), strict=True)
    yield "a pair's centroids, at most (um apart)", *map(max, apart_um)
    yield "the least gradient that equals a pair's random offset (mV/mm)", *map(min, even)


def pair_spacings(found: checks.Extraction) -> Iterator[tuple[float, float]]:
    """Of each synapse's pair: um between its centroids, and its random offset in uV over that."""
    named = {device.name: device for device in found.devices}
    for name in (name for name in named if name.endswith(".xpair_p")):
        pair = named[name], named[name[:-1] + "m"]
        apart_um = math.dist(*(each.place_um for each in pair))
        areas_um2 = (each.fingers * each.width_nm * each.length_nm / 1e6 for each in pair)
        yield apart_um, 3400 * math.sqrt(sum(1 / area for area in areas_um2)) / apart_um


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

    nets = design.hardware.nets
    farads = {
        "`f`, with the resistor's and the gate's own edges": [mean(f"x{n.out}.f") for n in nets],
        "the replica's `drain`": [mean(f"x{n.out}.drain") for n in nets],
        "a synapse's `drain`": [
            mean(f"x{design.hardware.synapse_name(term)}.drain")
            for term in design.hardware.terms
            if term.sources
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


ORDER = sizes, placement, parasitics, resistance, doubt, gradients, copies, speed, magic
TABLES = {table.__name__: table for table in ORDER}
SLOW = tuple(name for name in TABLES if name != "parasitics")
