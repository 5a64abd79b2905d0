"""A GDS file's shapes are kept in their hierarchy, and named by the process's expressions."""

from collections.abc import Callable
from pathlib import Path

from klayout import db

from hamvlsi.errors import InputError
from hamvlsi.pdk.physical import Physical
from hamvlsi.pdk.process import Process
from hamvlsi.registry import PROCESSES, process_named

UM_PER_NM = 1e-3

_OPERATORS: dict[str, Callable[[db.Region, db.Region], db.Region]] = {
    "&": lambda left, right: left & right,
    "|": lambda left, right: left + right,
    "-": lambda left, right: left - right,
    "touching": lambda left, right: left.interacting(right),
    "avoiding": lambda left, right: left.not_interacting(right),
}


def or_default(process: Process | None) -> Process:
    return process or process_named(next(iter(PROCESSES)))


class Shapes:
    """`shapes["poly & diff"]` is a region, in nanometres, computed once."""

    def __init__(self, gds_path: Path, top_cell: str, physical: Physical) -> None:
        self.physical, self.layout = physical, db.Layout()
        try:
            self.layout.read(str(gds_path))
        except RuntimeError as error:
            raise InputError(f"cannot read {gds_path} as GDS: {error}") from error
        if not self.layout.has_cell(top_cell):
            tops = ", ".join(cell.name for cell in self.layout.top_cells()) or "none"
            raise InputError(f"{gds_path} has no cell {top_cell}; its top cells are: {tops}")
        if abs(self.layout.dbu - UM_PER_NM) > 1e-12:
            raise InputError(f"{gds_path} must have a unit of 1 nm, not {self.layout.dbu:g} um")
        self.top = self.layout.cell(top_cell)
        # All layers are made now, since a later one would void the store's copy of the hierarchy.
        self._indices = {name: self.layout.layer(*at) for name, at in physical.layers.items()}
        self.store = db.DeepShapeStore()
        self.store.threads = 0  # Starting workers for every small step costs more than they save.
        self._regions: dict[str, db.Region] = {}

    def __getitem__(self, expression: str) -> db.Region:
        if expression not in self._regions:
            self._regions[expression] = self._evaluate(expression)
        return self._regions[expression]

    def each(self, layer: str) -> db.RecursiveShapeIterator:
        return self.top.begin_shapes_rec(self._indices[layer])

    def _evaluate(self, expression: str) -> db.Region:
        if expression in self.physical.derived:
            return self[self.physical.derived[expression]]
        if expression in self._indices:
            return db.Region(self.each(expression), self.store)
        left, operator, right = expression.rsplit(" ", 2)
        return _OPERATORS[operator](self[left], self[right])
