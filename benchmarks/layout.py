"""The figures of docs/layout.md: run `python benchmarks/layout.py [TABLE ...]`."""

import resource
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np

from hamvlsi import checks
from hamvlsi.flow.layout import draw, layout_circuit
from hamvlsi.flow.netlist import Circuit, netlist
from hamvlsi.models import Chip, Network, hamiltonian, load, read_matrix

ROOT = Path(__file__).resolve().parents[1]
MATRICES = ROOT.parent / "shared/data/matrices"

Rows = Iterator[Sequence[object]]


def plucked(stiffness: object, pairs: int, name: str) -> Network:
    return hamiltonian(stiffness, -1, q=np.eye(pairs)[0], name=name)


def from_matrix(name: str) -> Network:
    matrix = read_matrix(MATRICES / f"{name}.mtx")
    return plucked(matrix, matrix.shape[0], name)


def shuffled(graph: nx.Graph, name: str) -> Network:
    nodes = list(graph)
    order = [nodes[k] for k in np.random.default_rng(48).permutation(len(nodes))]
    stiffness = nx.laplacian_matrix(graph, order).toarray() + np.eye(len(nodes))
    return plucked(stiffness, len(nodes), name)


def sizes(folder: Path) -> Rows:
    yield "network", "pairs", "synapses", "size (um)", "area (mm^2)", "wire (mm)", "vias", "clean"
    for path in sorted((ROOT / "examples").glob("*.toml")):
        result = layout_circuit(netlist(load(path)), folder)
        design, size = result.circuit.design, result.measures
        yield (
            path.stem,
            design.system.pairs,
            len(design.connections),
            f"{size.width_um:.0f} x {size.height_um:.0f}",
            f"{size.area_um2 / 1e6:.4f}",
            f"{size.wire_length_um / 1000:.2f}",
            size.vias,
            "yes" if result.passed else "NO",
        )


def placement(folder: Path) -> Rows:
    yield "48 pairs, shuffled", "order", "area (mm^2)", "wire (mm)", "vias"
    graphs = {
        "chain": nx.path_graph(48),
        "ladder": nx.ladder_graph(24),
        "grid_6x8": nx.grid_2d_graph(6, 8),
    }
    for name, graph in graphs.items():
        for chip in (Chip(order="given"), Chip()):
            _, _, size = draw(netlist(replace(shuffled(graph, name), chip=chip)), folder)
            area, wire = f"{size.area_um2 / 1e6:.3f}", f"{size.wire_length_um / 1000:.1f}"
            yield name, chip.order, area, wire, size.vias


def speed(folder: Path) -> Rows:
    yield "matrix", "synapses", "area (mm^2)", "drawing (s)", "DRC (s)", "LVS (s)", "GB", "clean"
    for name in ("bcsstk01", "494_bus"):
        if not (MATRICES / f"{name}.mtx").exists():
            continue
        circuit = netlist(from_matrix(name))
        design, times = circuit.design, [time.process_time()]
        _, gds, size = draw(circuit, folder)
        times.append(time.process_time())
        violations = checks.drc(gds, design.name)
        times.append(time.process_time())
        match = checks.lvs(gds, design.name, design.netlist).match
        times.append(time.process_time())
        yield (
            name,
            len(design.connections),
            f"{size.area_um2 / 1e6:.2f}",
            *(f"{seconds:.1f}" for seconds in np.diff(times)),
            f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f}",
            "yes" if match and not violations else "NO",
        )


def sensitive_femtofarads(circuit: Circuit, gds: Path) -> dict[str, list[float]]:
    """The capacitances that the circuit feels, for each neuron or synapse that has them."""
    design = circuit.design
    found = checks.extract(gds, design.name, design.netlist)
    totals: Counter[str] = Counter()
    for pair, farads in found.capacitances.items():
        totals.update(dict.fromkeys(pair, farads))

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
        "a synapse's `drain`": [mean(f"x{design.wire(c).name}.drain") for c in design.connections],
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
        "`sum`": [mean(n.sum) for n in nets],
        "`u`": [mean(n.u) for n in nets],
    }
    return {name: [1e15 * each for each in values] for name, values in farads.items()}


def parasitics(folder: Path) -> Rows:
    names = ("chain", "dense8")
    yield "wiring capacitance (fF), least to most", *names
    circuits = (netlist(load(ROOT / f"examples/{name}.toml")) for name in names)
    columns = [sensitive_femtofarads(circuit, draw(circuit, folder)[1]) for circuit in circuits]
    for row in columns[0]:
        yield row, *(f"{min(each[row]):.2f} to {max(each[row]):.2f}" for each in columns)


TABLES: dict[str, Callable[[Path], Rows]] = {
    table.__name__: table for table in (sizes, placement, parasitics, speed)
}


def main(names: Iterable[str] = TABLES) -> None:
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            for index, row in enumerate(TABLES[name](Path(scratch))):
                print("|", " | ".join(map(str, row)), "|", flush=True)
                if index == 0:
                    print("|" + "---|" * len(row))
        print()


if __name__ == "__main__":
    main(sys.argv[1:] or TABLES)
