"""Sign-off runs the tools that a shuttle uses: magic, netgen and the shuttle's KLayout deck.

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
from typing import NamedTuple
from xml.etree import ElementTree

from hamvlsi.checks.results import LvsResult, Signoff, Violation
from hamvlsi.checks.shapes import Shapes, or_default
from hamvlsi.checks.spice_reader import read_schematic
from hamvlsi.checks.symmetry import marked
from hamvlsi.errors import InputError, ToolError
from hamvlsi.pdk.process import Process

PROGRAMS = {"magic": ("magic",), "netgen": ("netgen-lvs", "netgen"), "klayout": ("klayout",)}
FINISHED = "hamvlsi: finished"

# The files have fixed names, and other names come by the environment, so nothing needs quoting.
MAGIC_SCRIPT = f"""
if {{[tech name] ne $env(TECHNOLOGY)}} {{error "the technology is not $env(TECHNOLOGY)"}}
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
# netgen 1.5 gets the size of a string of parallel strands wrong, or crashes on it. So the segments
# are compared one by one, which is also the stricter test.
NETGEN_SETUP = """
source $env(PDK_SETUP)
foreach circuit {-circuit1 -circuit2} {
    foreach device [cells list -all $circuit] {property "$circuit $device" series disable}
}
"""


class _SignoffJob(NamedTuple):
    """A job is one cell to sign off, and the folder in which the tools work on it."""

    work: Path
    top_cell: str
    process: Process

    def deck(self, tool: str) -> str:
        file = self.process.physical.signoff.files[tool]
        return str(Path(os.environ["PDK_ROOT"], file).resolve())


def missing_for_signoff(process: Process | None = None) -> list[str]:
    """Lists the programs and the PDK's files that `signoff` needs and cannot find."""
    missing = [f"the program {name}" for name in PROGRAMS if not _program(name)]
    if not (root := os.environ.get("PDK_ROOT")):
        return [*missing, "a full PDK, named by PDK_ROOT"]
    paths = (Path(root, file) for file in or_default(process).physical.signoff.files.values())
    return missing + [str(path) for path in paths if not path.is_file()]


def signoff(
    gds_path: Path,
    top_cell: str,
    netlist_path: Path,
    folder: Path | None = None,
    process: Process | None = None,
) -> Signoff:
    """Runs magic's DRC and antenna check, netgen and the shuttle's deck. Logs go to `folder`."""
    process = or_default(process)
    if missing := missing_for_signoff(process):
        raise ToolError(f"sign-off cannot find: {'; '.join(missing)}")
    try:
        netlist_text = Path(netlist_path).read_text(encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot read {netlist_path}: {error.strerror}") from error
    ports = read_schematic(netlist_text, top_cell, process).ports
    shapes = Shapes(gds_path, top_cell, process.physical)
    if shapes.top.bbox().empty():  # magic would call an empty cell clean.
        raise InputError(f"cell {top_cell} of {gds_path} is empty")
    top = shapes.top
    texts = (each for layer in top.layout().layer_indexes() for each in top.each_shape(layer))
    labels = {each.text_string for each in texts if each.is_text()}
    spare = sorted(label for label in labels if label.lower() not in ports)
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)  # A new folder holds no report from an earlier run.
        job = _SignoffJob(work, top_cell, process)
        shutil.copyfile(gds_path, work / "layout.gds")
        (work / "schematic.spice").write_text(netlist_text, encoding="utf-8")
        try:
            violations = (*_magic(job, spare), *_shuttle(job))
            return Signoff(violations, LvsResult(tuple(_netgen(job, ports))))
        finally:
            if folder:
                bulky = shutil.ignore_patterns("*.gds", "*.ext")
                shutil.copytree(work, folder, ignore=bulky, dirs_exist_ok=True)


def klayout_report(path: Path, tool: str) -> Iterator[Violation]:
    """Yields the items of a KLayout deck's report. One inside a cell has its place in that cell."""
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


def _magic(job: _SignoffJob, spare: list[str]) -> Iterator[Violation]:
    (job.work / "checks.tcl").write_text(MAGIC_SCRIPT, encoding="utf-8")
    options = ["-dnull", "-noconsole", "-rcfile", job.deck("magic"), "checks.tcl"]
    physical = job.process.physical
    technology = physical.signoff.magic_technology
    log = _run("magic", options, job, TECHNOLOGY=technology, SPARE_LABELS="\n".join(spare))
    if FINISHED not in log or "antennacheck finished" not in log:
        raise ToolError(f"magic did not finish its checks: {log[-600:]}")
    for x, y, why in re.findall(r"^violation (\S+) (\S+) (.*)$", log, re.MULTILINE):
        rule = re.findall(r"\(([^()]*)\)", why) or ["drc"]
        yield Violation(f"magic:{rule[-1]}", why, (round(float(x), 3), round(float(y), 3)))
    for trouble in re.findall(r"^Error while reading cell.*$", log, re.MULTILINE):
        yield Violation("magic:gds", trouble, (0.0, 0.0))
    for found in log.split("Antenna violation detected")[1:]:
        gate = re.search(r"Gate rect \((-?\d+) (-?\d+)\)", found)  # in steps of the grid
        x, y = (int(gate[axis]) * physical.grid_nm / 1000 if gate else 0.0 for axis in (1, 2))
        yield Violation(
            "magic:antenna", " ".join(["antenna", *found.split("Gate")[0].split()]), (x, y)
        )


def _shuttle(job: _SignoffJob) -> Iterator[Violation]:
    report, decks = job.work / "shuttle.xml", job.process.physical.signoff
    settings = {"input": "layout.gds", decks.top_cell_switch: job.top_cell, "report": report}
    settings |= {**decks.klayout_switches, "thr": os.cpu_count() or 1}
    options = [word for key, value in settings.items() for word in ("-rd", f"{key}={value}")]
    _run("klayout", ["-b", "-r", job.deck("klayout"), *options], job)
    return klayout_report(report, "shuttle")


def _netgen(job: _SignoffJob, ports: tuple[str, ...]) -> Iterator[str]:
    text = (job.work / "extracted.spice").read_text(encoding="utf-8").replace("\n+", " ")
    # netgen compares no pins with a cell that has none.
    header = re.compile(r"^\.subckt hamvlsi_flat(.*)$", re.MULTILINE)
    pins = [pin for line in header.findall(text) for pin in line.split() if pin.lower() in ports]
    found = {pin.lower() for pin in pins}
    yield from (f"magic finds no pin {port}" for port in ports if port not in found)
    text = header.sub(" ".join([".subckt hamvlsi_flat", *pins]), text)  # This drops the spare pins.
    for theirs, ours in job.process.physical.signoff.magic_devices.items():
        text = text.replace(f"{theirs} ", f"{ours} ")
    schematic = (job.work / "schematic.spice").read_text(encoding="utf-8")
    problems = list(_compare(job, text, schematic))
    if problems and "symmetries" in (job.work / "netgen.log").read_text(encoding="utf-8"):
        with suppress(InputError):  # If we cannot read a device, netgen's verdict stands.
            both = marked(text, "hamvlsi_flat", schematic, job.top_cell, job.process)
            problems = list(_compare(job, *both))
    yield from problems


def _compare(job: _SignoffJob, extracted: str, schematic: str) -> Iterator[str]:
    (job.work / "extracted.spice").write_text(extracted, encoding="utf-8")
    (job.work / "schematic.spice").write_text(schematic, encoding="utf-8")
    cells = ["extracted.spice hamvlsi_flat", f"schematic.spice {job.top_cell}"]
    (job.work / "setup.tcl").write_text(NETGEN_SETUP, encoding="utf-8")
    options = ["-batch", "lvs", *cells, "setup.tcl", "lvs.txt"]
    log = _run("netgen", options, job, PDK_SETUP=job.deck("netgen"))
    if "LVS Done" not in log or "errors reading the setup" in log:
        raise ToolError(f"netgen did not finish its comparison: {log[-600:]}")
    report = log + (job.work / "lvs.txt").read_text(encoding="utf-8", errors="replace")
    # It says "match uniquely" in spite of a wrong size, or of pins that do not correspond.
    bad = r"^.*(?:property errors|do not match|failed pin matching|delta=|\*mismatch\*).*$"
    yield from dict.fromkeys(
        f"netgen: {' '.join(line.split())}"
        for line in re.findall(bad, report, re.MULTILINE | re.IGNORECASE)
    )
    if not re.search(r"result:\s+Circuits match (uniquely|correctly)", log, re.IGNORECASE):
        yield "netgen does not find that the circuits match"


def _run(tool: str, options: list[str], job: _SignoffJob, **more: str) -> str:
    root = Path(os.environ["PDK_ROOT"]).resolve()
    done = subprocess.run(
        [_program(tool) or tool, *options],
        cwd=job.work,
        env=os.environ | {"TOP_CELL": job.top_cell, "PDK_ROOT": str(root)} | more,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    (job.work / f"{tool}.log").write_text(done.stdout, encoding="utf-8")
    if done.returncode:
        raise ToolError(f"{tool} failed with status {done.returncode}: {done.stdout[-600:]}")
    return done.stdout


def _program(tool: str) -> str | None:
    return next(filter(None, map(shutil.which, PROGRAMS[tool])), None)
