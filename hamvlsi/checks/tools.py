"""Sign-off with the tools that a shuttle uses: magic, netgen and the shuttle's KLayout deck.

Each of them exits with 0 on a faulty layout, and most ways of misusing one leave an empty report.
So a result counts only with proof that the tool ran to its end.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from hamvlsi.checks.results import LvsResult, Signoff, Violation
from hamvlsi.checks.shapes import Shapes
from hamvlsi.checks.spice_reader import read_schematic
from hamvlsi.checks.symmetry import marked
from hamvlsi.errors import InputError, ToolError

PROGRAMS = {"magic": ("magic",), "netgen": ("netgen-lvs", "netgen"), "klayout": ("klayout",)}
PDK_FILES = {
    "magic": "sky130A/libs.tech/magic/sky130A.magicrc",
    "netgen": "sky130A/libs.tech/netgen/sky130A_setup.tcl",
    "klayout": "sky130A/libs.tech/klayout/drc/sky130A_mr.drc",
}
FINISHED = "hamvlsi: finished"

# The files have fixed names, and the cell's comes by the environment, so nothing needs quoting.
MAGIC_SCRIPT = f"""
if {{[tech name] ne "sky130A"}} {{error "the technology is not sky130A"}}
gds maskhints yes
gds read layout.gds
load $env(TOP_CELL)
select top cell
expand
# A shape that is too narrow has its fault beside it, which may be outside the cell.
box grow c 10um
drc euclidean on
drc style drc(full)
drc check
drc catchup
set um [cif scale out]
foreach {{why boxes}} [drc listall why] {{
    foreach box $boxes {{
        lassign $box left bottom right top
        set x [expr {{($left + $right) * $um / 2}}]
        set y [expr {{($bottom + $top) * $um / 2}}]
        puts "violation $x $y $why"
    }}
}}
drc off
flatten -dotoplabels hamvlsi_flat
load hamvlsi_flat
select top cell
# A spare pin may be tied to a port, and must not lend that net its name.
foreach name [split $env(SPARE_LABELS) "\\n"] {{
    findlabel $name
    box grow c 1
    erase labels
}}
select top cell
port makeall
extract no all
extract unique
extract all
ext2spice lvs
ext2spice subcircuit top on
ext2spice -o extracted.spice
antennacheck debug
antennacheck
puts "{FINISHED}"
"""


def missing_for_signoff() -> list[str]:
    """The programs and the PDK's files that `signoff` needs and cannot find."""
    missing = [f"the program {name}" for name in PROGRAMS if not _program(name)]
    if not (root := os.environ.get("PDK_ROOT")):
        return [*missing, "a full PDK, named by PDK_ROOT"]
    paths = (Path(root, file) for file in PDK_FILES.values())
    return missing + [str(path) for path in paths if not path.is_file()]


def signoff(
    gds_path: Path, top_cell: str, netlist_path: Path, folder: Path | None = None
) -> Signoff:
    """magic's DRC and antenna check, netgen's LVS and the shuttle's deck. Logs go to `folder`."""
    if missing := missing_for_signoff():
        raise ToolError(f"sign-off cannot find: {'; '.join(missing)}")
    try:
        netlist_text = Path(netlist_path).read_text(encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot read {netlist_path}: {error.strerror}") from error
    ports = read_schematic(netlist_text, top_cell).ports
    shapes = Shapes(gds_path, top_cell)
    if shapes.top.bbox().empty():  # magic finds no fault in nothing
        raise InputError(f"cell {top_cell} of {gds_path} is empty")
    top = shapes.top
    texts = (each for layer in top.layout().layer_indexes() for each in top.each_shape(layer))
    labels = {each.text_string for each in texts if each.is_text()}
    spare = sorted(label for label in labels if label.lower() not in ports)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)  # a new one, so that no report is left from an earlier run
        shutil.copyfile(gds_path, work / "layout.gds")
        (work / "schematic.spice").write_text(netlist_text, encoding="utf-8")
        try:
            violations = (*_magic(work, top_cell, spare), *_shuttle(work, top_cell))
            return Signoff(violations, LvsResult(tuple(_netgen(work, top_cell, ports))))
        finally:
            if folder:
                bulky = shutil.ignore_patterns("*.gds", "*.ext")
                shutil.copytree(work, folder, ignore=bulky, dirs_exist_ok=True)


def klayout_report(path: Path, tool: str) -> Iterator[Violation]:
    """The items of a KLayout deck's report. One inside a cell has its place in that cell."""
    try:
        report = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise ToolError(f"the {tool} deck left no report: {error}") from error
    rules = {
        rule.findtext("name"): rule.findtext("description")
        for rule in report.iterfind("categories/category")
    }
    if not rules:
        raise ToolError(f"the {tool} deck ran no rule")
    for item in report.iterfind("items/item"):
        rule = item.findtext("category", "").strip("'\"")
        point = re.search(r"\(([-\d.e]+),([-\d.e]+)", item.findtext("values/value", ""))
        place = (float(point[1]), float(point[2])) if point else (0.0, 0.0)
        text = f"{rules.get(rule, rule)}, in cell {item.findtext('cell')}"
        yield Violation(f"{tool}:{rule}", text, place)


def _magic(work: Path, top_cell: str, spare: list[str]) -> Iterator[Violation]:
    (work / "checks.tcl").write_text(MAGIC_SCRIPT, encoding="utf-8")
    options = ["-dnull", "-noconsole", "-rcfile", _pdk_file("magic"), "checks.tcl"]
    log = _run("magic", options, work, top_cell, SPARE_LABELS="\n".join(spare))
    if FINISHED not in log or "antennacheck finished" not in log:
        raise ToolError(f"magic did not finish its checks: {log[-600:]}")
    for x, y, why in re.findall(r"^violation (\S+) (\S+) (.*)$", log, re.MULTILINE):
        rule = re.findall(r"\(([^()]*)\)", why) or ["drc"]
        yield Violation(f"magic:{rule[-1]}", why, (round(float(x), 3), round(float(y), 3)))
    for trouble in re.findall(r"^Error while reading cell.*$", log, re.MULTILINE):
        yield Violation("magic:gds", trouble, (0.0, 0.0))
    for found in log.split("Antenna violation detected")[1:]:
        gate = re.search(r"Gate rect \((-?\d+) (-?\d+)\)", found)  # in steps of the 5 nm grid
        place = (int(gate[1]) / 200, int(gate[2]) / 200) if gate else (0.0, 0.0)
        yield Violation(
            "magic:antenna", " ".join(["antenna", *found.split("Gate")[0].split()]), place
        )


def _shuttle(work: Path, top_cell: str) -> Iterator[Violation]:
    report = work / "shuttle.xml"
    settings = {"input": "layout.gds", "top_cell": top_cell, "report": report}
    settings |= {"feol": "true", "beol": "true", "offgrid": "true", "thr": os.cpu_count() or 1}
    options = [word for key, value in settings.items() for word in ("-rd", f"{key}={value}")]
    _run("klayout", ["-b", "-r", _pdk_file("klayout"), *options], work, top_cell)
    return klayout_report(report, "shuttle")


def _netgen(work: Path, top_cell: str, ports: tuple[str, ...]) -> Iterator[str]:
    text = (work / "extracted.spice").read_text(encoding="utf-8").replace("\n+", " ")
    # netgen compares no pins with a cell that has none.
    header = re.compile(r"^\.subckt hamvlsi_flat(.*)$", re.MULTILINE)
    pins = [pin for line in header.findall(text) for pin in line.split() if pin.lower() in ports]
    found = {pin.lower() for pin in pins}
    yield from (f"magic finds no pin {port}" for port in ports if port not in found)
    text = header.sub(" ".join([".subckt hamvlsi_flat", *pins]), text)  # without the spare ones
    # The library defines the resistor of this width as the general one, with that width.
    text = text.replace("res_xhigh_po_0p35 ", "res_xhigh_po w=0.35 ")
    schematic = (work / "schematic.spice").read_text(encoding="utf-8")
    problems = list(_compare(work, top_cell, text, schematic))
    if problems and "symmetries" in (work / "netgen.log").read_text(encoding="utf-8"):
        with suppress(InputError):  # a device that we cannot read: netgen's word stands
            both = marked(text, "hamvlsi_flat", schematic, top_cell)
            problems = list(_compare(work, top_cell, *both))
    yield from problems


def _compare(work: Path, top_cell: str, extracted: str, schematic: str) -> Iterator[str]:
    (work / "extracted.spice").write_text(extracted, encoding="utf-8")
    (work / "schematic.spice").write_text(schematic, encoding="utf-8")
    cells = ["extracted.spice hamvlsi_flat", f"schematic.spice {top_cell}"]
    log = _run("netgen", ["-batch", "lvs", *cells, _pdk_file("netgen"), "lvs.txt"], work, top_cell)
    if "LVS Done" not in log or "errors reading the setup" in log:
        raise ToolError(f"netgen did not finish its comparison: {log[-600:]}")
    report = log + (work / "lvs.txt").read_text(encoding="utf-8", errors="replace")
    # It says "match uniquely" in spite of a wrong size, or of pins that do not correspond.
    bad = r"^.*(?:property errors|do not match|failed pin matching|delta=|\*mismatch\*).*$"
    yield from dict.fromkeys(
        f"netgen: {' '.join(line.split())}"
        for line in re.findall(bad, report, re.MULTILINE | re.IGNORECASE)
    )
    if not re.search(r"result:\s+Circuits match (uniquely|correctly)", log, re.IGNORECASE):
        yield "netgen does not find that the circuits match"


def _run(tool: str, options: list[str], work: Path, top_cell: str, **more: str) -> str:
    root = Path(os.environ["PDK_ROOT"]).resolve()
    done = subprocess.run(
        [_program(tool) or tool, *options],
        cwd=work,
        env=os.environ | {"TOP_CELL": top_cell, "PDK_ROOT": str(root)} | more,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    (work / f"{tool}.log").write_text(done.stdout, encoding="utf-8")
    if done.returncode:
        raise ToolError(f"{tool} failed with status {done.returncode}: {done.stdout[-600:]}")
    return done.stdout


def _program(tool: str) -> str | None:
    return next(filter(None, map(shutil.which, PROGRAMS[tool])), None)


def _pdk_file(tool: str) -> str:
    return str(Path(os.environ["PDK_ROOT"], PDK_FILES[tool]).resolve())
