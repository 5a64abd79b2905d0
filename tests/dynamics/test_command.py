import json
import subprocess
import sys
from pathlib import Path

import pytest
from samples import ROOT

from hamvlsi.cli import main
from hamvlsi.cli.common import print_json
from hamvlsi.models import load

CO2 = str(ROOT / "examples/co2.toml")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(arguments)
        output = capsys.readouterr()
        return status, json.loads(output.out) if "--json" in arguments else output.out, output.err

    return run


def test_commands_chain_through_the_default_folder(run):
    status, reduced, _ = run("reduce", CO2, "--json", "--order", "given", "--seed", "3")
    assert (status, reduced["neurons_before"], reduced["neurons_after"]) == (0, 6, 4)
    assert Path(reduced["network"]) == Path("out/co2/co2_reduced.toml").absolute()
    assert load(reduced["network"]).chip.seed == 3
    original = run("analyze", CO2, "--json")[1]["frequencies"]
    assert run("analyze", reduced["network"], "--json")[1]["frequencies"] == pytest.approx(
        original[1:]
    )
    assert (
        "Wrote there/co2_reduced_ideal.csv" in run("simulate", reduced["network"], "-o", "there")[1]
    )


def test_summaries_are_for_people(run):
    assert "+1 p[0] +1 p[1] +1 p[2]" in run("analyze", CO2)[1]
    lines = run("reduce", CO2, "--band", "1e14", "3e14", "--order", "given")[1].splitlines()
    assert ["synapses", "10", "2"] in [line.split() for line in lines]


def test_runaway_is_described_by_analyze_and_refused_by_simulate(run):
    Path("a.toml").write_text(
        'name = "[/red] :smile:"\nmodel = "hamiltonian"\nS = 1\nT = 1\ninitial.q = 1'
    )
    status, text, _ = run("analyze", "a.toml")
    assert status == 0
    assert text.startswith("[/red] :smile:")
    assert "Bounded: no" in text
    assert run("simulate", "a.toml")[0] == 2
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["analyze", "absent.toml"], "no file absent.toml"),
        (["analyze"], "NETWORK"),
        (["analyse", CO2], "analyze"),
        (["analyze", CO2, "--seed", "x"], "--seed"),
        (["analyze", CO2, "--effort", "0"], "effort is 0"),
        (["analyze", CO2, "--order", "best"], "'optimised' or 'given'"),
        (["analyze", CO2, "-o", CO2], "co2.toml: File exists"),
    ],
)
def test_an_error_is_one_json_object_and_a_message(run, arguments, words):
    status, result, message = run(*arguments, "--json")
    assert status == result["exit_status"] == 2
    assert words in result["error"]
    assert words in message


def test_json_is_strict(capsys):
    print_json({"a": [float("nan"), float("inf")], "b": Path("x")})
    assert capsys.readouterr().out == '{"a": [null, null], "b": "x"}\n'


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"numpy", "pydantic"}), (["analyze", CO2], {"matplotlib", "networkx", "numba"})],
)
def test_a_command_imports_only_what_it_needs(arguments, unwanted):
    code = f"import sys; from hamvlsi.cli import main; main({arguments}); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert not unwanted & set(printed.split())
