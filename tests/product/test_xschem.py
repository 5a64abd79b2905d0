"""xschem netlists our schematics, and finds the circuit of our own netlist."""

import os
import random
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
import sigmoid

import hamvlsi
from hamvlsi.circuit.schematic import Cell, part
from hamvlsi.pdk.devices import Transistor
from hamvlsi.pdk.sky130 import devices
from hamvlsi.report.schematics.xschem import schematic_files

# The PDKs' symbols need xschem 3, and no package has them. These stand-ins have their pins, in
# their order, and pass on the same attributes, but for `spiceprefix`, which Debian 12's lacks.
NMOS, PMOS = "20,-30 -20,0 20,30 20,0", "20,30 -20,0 20,-30 20,0"
RESISTOR, CAPACITOR = "0,30 0,-30 -20,0", "0,-30 0,30"
MOS = "L=@L W=@W nf=@nf ad=@ad as=@as pd=@pd ps=@ps"
SKY130 = {
    "nfet_01v8": (NMOS, f"{MOS} mult=@mult m=@mult"),
    "pfet_01v8": (PMOS, f"{MOS} mult=@mult m=@mult"),
    "pfet_01v8_lvt": (PMOS, f"{MOS} mult=@mult m=@mult"),
    "res_xhigh_po": (RESISTOR, "W=@W L=@L mult=@mult m=@mult"),
    "cap_mim_m3_1": (CAPACITOR, "W=@W L=@L m=@MF"),
}
STAND_INS = {
    f"sky130_fd_pr/{name}.sym": (pins, f"sky130_fd_pr__@model {rest}")
    for name, (pins, rest) in SKY130.items()
}
GF180 = {
    "nfet_03v3": (NMOS, f"{MOS} m=@m"),
    "pfet_03v3": (PMOS, f"{MOS} m=@m"),
    "ppolyf_u_1k": (RESISTOR, "r_width=@W r_length=@L m=@m"),
    "cap_mim_2f0fF": (CAPACITOR, "c_width=@W c_length=@L m=@m"),
}
STAND_INS |= {f"symbols/{x}.sym": (pins, f"@model {rest}") for x, (pins, rest) in GF180.items()}
NETWORKS = {
    "gf180": lambda: hamvlsi.mechanical(8, q=0.1, duration=1, chip={"process": "gf180"}),
    "linear": lambda: hamvlsi.mechanical(8, q=0.1, name="oscillator"),
    "programmable": lambda: hamvlsi.mechanical(8, q=0.1, chip={"weights": "programmable"}),
    "tile": lambda: hamvlsi.mechanical(8, q=0.1, duration=1, chip={"target": "tinytapeout"}),
    "memory": lambda: hamvlsi.hopfield([[0, 1], [1, 0]], I=[0.1, 0], u=[0.3, -0.1], gain=3),
    "driven": lambda: hamvlsi.mechanical(1, duration=3, drive={"signal": "sin(t)", "force": 1}),
}


def netlisted(schematic, folder):
    assert shutil.which("xschem"), "These tests need xschem, which `make test` installs."
    for name, (pins, call) in STAND_INS.items():
        attributes = f'{{type=device\nformat="X@name @pinlist {call}"\ntemplate=name=M}}'
        lines = ["v {xschem version=3.4.5 file_version=1.2}", f"G {attributes}", f"K {attributes}"]
        for k, (x, y) in enumerate(map(int, pin.split(",")) for pin in pins.split()):
            lines.append(f"B 5 {x - 2} {y - 2} {x + 2} {y + 2} {{name=pin{k} dir=inout}}")
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        (folder / name).write_text("\n".join([*lines, ""]))
    paths = "${XSCHEM_SHAREDIR}/xschem_library", folder
    settings = f"set netlist_dir {folder}\nset XSCHEM_LIBRARY_PATH {':'.join(map(str, paths))}\n"
    (folder / "xschemrc").write_text(settings)
    subprocess.run(
        ["xschem", "--rcfile", folder / "xschemrc", "-x", "-q", "-r", "-n", "-s", schematic],
        cwd=schematic.parent,
        env=os.environ | {"HOME": str(folder), "PWD": str(schematic.parent)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=120,
    )
    return (folder / f"{schematic.stem}.spice").read_text()


def statements(text):
    """Each as the name of its subcircuit, its words, and its parameters but for defaults."""
    found, inside = [], None
    for line in re.sub(r"\n\+", " ", text.lower()).splitlines():
        if not line.strip() or line.startswith(("*", ".include", ".end")):
            inside = None if line.startswith(".ends") else inside
            continue
        words, values = line.split(), {}
        inside = words[1] if words[0] == ".subckt" else inside
        if not line.startswith("."):
            values = {k: float(v) for k, v in re.findall(r" (\w+)=([-+.e\d]+)\b", line)}
            words = [word for word in words if word.partition("=")[0] not in values]
        # These scale only the mismatch, and the PDKs' symbols have no way to give them.
        values.pop("mult" if "cap_mim" in line else "par", None)
        kept = {k: v for k, v in values.items() if not (k in ("m", "mult", "nf") and v == 1)}
        found.append((inside or "", words, sorted(kept.items())))
    return sorted(found)


@pytest.mark.parametrize(
    "kind", [pytest.param(x, marks=[pytest.mark.slow] * (x == "programmable")) for x in NETWORKS]
)
def test_xschem_finds_our_circuit_and_our_testbench(kind, tmp_path):
    circuit = hamvlsi.netlist(NETWORKS[kind](), out := tmp_path / "out")
    name = circuit.design.name
    theirs = netlisted(out / f"{name}_xschem/{name}_testbench.sch", tmp_path)
    ours = (out / circuit.testbench_file).read_text() + (out / circuit.netlist_file).read_text()
    assert statements(theirs) == statements(ours)
    assert re.search(r"(?m)^\.include \S*models.spice", theirs)


def test_a_device_that_is_moved_off_its_wires_is_noticed(tmp_path):
    circuit = hamvlsi.netlist(NETWORKS["linear"](), tmp_path)
    cell = tmp_path / "oscillator_xschem/oscillator_neuron_0.sch"
    cell.write_text(re.sub(r"(nfet_01v8.sym\} \d+)0 ", r"\g<1>5 ", cell.read_text(), count=1))
    theirs = statements(netlisted(cell.with_name("oscillator_testbench.sch"), tmp_path))
    assert sum(each not in theirs for each in statements(circuit.design.netlist)) == 1


def test_any_cell_tree_is_drawn_without_a_short_or_an_open(tmp_path):
    """Random devices on a few nets have loops, bridges, shorted ends and reversed supplies."""
    draw, nets = random.Random(0), ["vdd", "vss", "a_p", "a_m", "b_p", "b_m", "c", "d", "e", "f"]
    kinds = [Transistor(kind, 1_000, 1_000) for kind in (devices.NFET, devices.PFET)]
    kinds += [devices.resistor(5_000), devices.capacitor(5_000, 5_000, 2)]

    def cell(size):
        chosen = enumerate(draw.choices(kinds, k=size))
        wired = ((k, x, " ".join(draw.choices(nets, k=len(x.TERMINALS)))) for k, x in chosen)
        return Cell("any", tuple(nets[:5]), tuple(part(f"d{k}", *rest) for k, *rest in wired))

    circuit = hamvlsi.netlist(NETWORKS["linear"]())
    hardware = replace(circuit.design.hardware)
    inner = (cell(1 + k % 25).wired(f"cell{k}") for k in range(100))
    vars(hardware)["top"] = replace(hardware.top, parts=(*inner, *cell(9).parts))
    for name, text in schematic_files(hardware, circuit.bench.deck).items():
        (tmp_path / name).write_text(text)
    theirs = statements(netlisted(tmp_path / "oscillator_testbench.sch", tmp_path / "made"))
    assert [each for each in theirs if each[0]] == statements(hardware.netlist)


def test_a_new_chip_takes_away_the_old_cells_but_not_one_that_was_saved_in_xschem(tmp_path):
    def cells():
        return {path.stem for path in tmp_path.glob("a_xschem/*.sch")}

    hamvlsi.netlist(sigmoid.mechanical(8, q=0.1, name="a"), tmp_path)
    before, edited = cells(), tmp_path / "a_xschem/a_neuron_0.sch"
    edited.write_text(saved := re.sub(r"(?m)^#.*\n", "", edited.read_text()))
    linear = hamvlsi.mechanical(8, q=0.1, name="a")
    with pytest.raises(hamvlsi.InputError, match=r"a_neuron_0\.sch .* has been edited"):
        hamvlsi.netlist(linear, tmp_path)
    assert (cells(), edited.read_text()) == (before, saved)
    edited.rename(edited.with_stem("a_mine_0"))
    shutil.copy(edited.with_stem("a"), edited.with_stem("a_copy"))
    subcircuits = re.findall(r"\.subckt (\S+)", hamvlsi.netlist(linear, tmp_path).design.netlist)
    assert cells() == {*subcircuits, "a_testbench", "a_mine_0", "a_copy"}
    assert before - cells()
