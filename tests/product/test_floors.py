"""Data flows one way through the package, and one name means one thing."""

import ast
from collections import defaultdict
from pathlib import Path

import networkx as nx

import hamvlsi
from hamvlsi import registry

ROOT = Path(hamvlsi.__file__).parent
# From the top down. A package imports only from floors below its own. The single modules, such as
# errors.py, are below them all.
FLOORS = (
    ("__init__", "__main__"),
    ("cli",),
    ("flow",),
    ("report",),
    ("results",),
    ("targets",),
    ("kit",),
    ("cells",),
    ("variation",),
    ("verification", "drawing"),
    ("circuit",),
    ("dynamics", "routing", "spice", "checks"),
    ("models", "pdk"),
)
# These cells are sized for this process, and this tile exists only on it. The piecewise cells are
# the linear ones with function generators added. A programmable memory is of sigmoid cells, with
# the linear cells' register.
USERS = {
    "pdk.sky130": [
        "cells.memory",
        "cells.piecewise",
        "cells.sigmoid",
        "targets.tinytapeout",
    ],
    "cells.linear": ["cells.memory", "cells.programmable", "cells.piecewise", "kit"],
    "cells.sigmoid": ["cells.memory"],
    "cells.programmable": ["kit"],
}


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


TREES = {module_name(path): ast.parse(path.read_bytes()) for path in sorted(ROOT.rglob("*.py"))}


def imported_by(tree):
    """Our modules that it imports anywhere, even in a function or under TYPE_CHECKING."""
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        assert not getattr(node, "level", 0), "A relative import would escape these tests."
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for alias in node.names:
            package, _, name = f"{prefix}{alias.name}".partition(".")
            if package == "hamvlsi":
                yield name if name in TREES else name.rpartition(".")[0] or "__init__"


IMPORTS = sorted({(name, other) for name, tree in TREES.items() for other in imported_by(tree)})


def package_of(module):
    return module.partition(".")[0]


def is_in(module, folder):
    return f"{module}.".startswith(f"{folder}.")


def test_a_package_imports_only_from_the_floors_below_it():
    depths = {package: depth for depth, floor in enumerate(FLOORS) for package in floor}
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} <= depths.keys()
    upward = []
    for module, imported in IMPORTS:
        own, other = (depths.get(package_of(x), len(FLOORS)) for x in (module, imported))
        together = package_of(module) == package_of(imported) or own == other == len(FLOORS)
        if other <= own and not together:
            upward.append(f"{module} imports {imported}")
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    groups = nx.strongly_connected_components(nx.DiGraph(IMPORTS))
    assert [sorted(group) for group in groups if len(group) > 1] == []


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_a_process_a_cell_library_or_a_target_is_reached_only_through_the_registry():
    tables = registry.PROCESSES, registry.TARGETS, *map(registry.libraries, (False, True))
    folders = [".".join(entry.split(".")[1:3]) for table in tables for entry in table.values()]
    assert set(folders) <= TREES.keys()
    intrusions = []
    for folder in folders:
        allowed = [folder, *USERS.get(folder, ())]
        intrusions += [
            f"{module} imports {imported}"
            for module, imported in IMPORTS
            if is_in(imported, folder) and not any(is_in(module, each) for each in allowed)
        ]
    assert intrusions == []
