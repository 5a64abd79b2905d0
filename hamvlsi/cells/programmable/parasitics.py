"""What the capacitors of an extracted netlist do to a programmable chip's equations, for any codes.

By reciprocity, a capacitor passes a current from one neuron to another in proportion to its volts
when the source's output is driven, times its volts when the target's summing lines are.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from hamvlsi.cells.linear.register import CAPACITORS
from hamvlsi.cells.programmable.hardware import ProgrammableHardware
from hamvlsi.cells.programmable.switched import code_table
from hamvlsi.models.system import Floats, Ints

PORT_COUNT = 4  # the first nets of a code table


@dataclass(frozen=True, eq=False)
class CodedParasitics:
    """Its nets are the neurons' outputs and summing lines, and then those inside each cell."""

    hardware: ProgrammableHardware
    capacitance: csr_array  # the nodal matrix

    @staticmethod
    def of(hardware: ProgrammableHardware, netlist: str) -> "CodedParasitics":
        stems = [stem for nets in hardware.nets for stem in (nets.out, nets.sum)]
        names = [f"{stem}_{side}" for stem in stems for side in "pm"]
        # Any net's volts are these shares of theirs. The capacitors' plates follow their neuron.
        plates = [f"x{nets.out}.{stem}" for nets in hardware.nets for stem in ("plate", "in")]
        alike = names, [f"{stem}_{side}" for stem in plates for side in "pm"]
        shares = {name: {k: 1.0} for each in alike for k, name in enumerate(each)}
        for name, target, source, cell in (hardware.sites[k] for k in hardware.weight_sites):
            assert source is not None
            inner = code_table(cell).nets[PORT_COUNT:]
            ports = 4 * source, 4 * source + 1, 4 * target + 2, 4 * target + 3
            numbers = *ports, *range(len(names), len(names) + len(inner))
            number = dict(zip(code_table(cell).nets, numbers, strict=True))
            names += inner
            shares |= {f"x{name}.{net}": {number[net]: 1.0} for net in inner}
            for branch in cell.branches:
                one, other = (number[end] for end in branch.ends)
                for k, segment in enumerate(branch.parts[1:], 1):
                    along = k / branch.segments
                    shares[f"x{name}.{segment.nets[0]}"] = {one: 1 - along, other: along}
        capacitors = CAPACITORS.findall(netlist)
        entries = [
            (row, column, sign * share)
            for row, (*ends, _) in enumerate(capacitors)
            for end, sign in zip(ends, (1, -1), strict=True)
            for column, share in shares.get(end, {}).items()
        ]
        rows, columns, values = np.reshape(entries, (-1, 3)).T
        places = rows.astype(int), columns.astype(int)
        across = csr_array((values, places), shape=(len(capacitors), len(names)))
        farads = np.array([float(value) for *_, value in capacitors])
        return CodedParasitics(hardware, csr_array(across.T @ (across * farads[:, None])))

    def farads(self, codes: Ints) -> Floats:
        """By chip, target and source: a summing line's current is less by this times a rate."""
        hardware, count = self.hardware, self.hardware.neuron_count
        forward, back = np.zeros((2, self.capacitance.shape[0], len(codes), count))
        for state in range(count):
            forward[4 * state : 4 * state + 2, :, state] = [[0.5], [-0.5]]
            back[4 * state + 2 : 4 * state + 4, :, state] = [[0.5], [-0.5]]
        last = 4 * count
        for site in hardware.weight_sites:
            _, target, source, cell = hardware.sites[site]
            table, code = code_table(cell), codes[:, site]
            own = slice(last, last := last + len(table.nets) - PORT_COUNT)
            forward[own, :, source] = table.forward[code, PORT_COUNT:].T
            back[own, :, target] = table.back[code, PORT_COUNT:].T
        charges = (self.capacitance @ forward.reshape(last, -1)).reshape(forward.shape)
        return 2 * back.transpose(1, 2, 0) @ charges.transpose(1, 0, 2)
