"""An independent reading of what the compiler writes: none of its own analysis is used here."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.optimize import minimize_scalar

import hamvlsi

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(name):
    return hamvlsi.load(EXAMPLES / f"{name}.toml")


def spread(pairs, seed):
    """A dense, positive definite S whose frequencies span 20:1, and its generator."""
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.normal(size=(pairs, pairs)))[0]
    matrix = axes * np.geomspace(1, 400, pairs) @ axes.T
    return (matrix + matrix.T) / 2, random


def plain_ngspice(folder, testbench):
    """Each probe's volts against time, from the command that the interface promises."""
    command = ["ngspice", "-b", "-r", "out.raw", testbench]
    environment = os.environ | {"OMP_WAIT_POLICY": "passive"}
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=600)
    header, data = (folder / "out.raw").read_bytes().split(b"Binary:\n")
    names = re.findall(r"(?m)^\t\d+\t(\S+)", header.decode())
    return dict(zip(names, np.frombuffer(data).reshape(-1, len(names)).T, strict=True))


def probed(vectors, facts, names):
    """The named states as a function of the network's own time, as designed."""
    probes = [facts["probes"][name] for name in names]
    values = [
        (vectors[f"v({p['plus']})"] - vectors[f"v({p['minus']})"]) / p["volts_per_unit"]
        + p.get("offset", 0)
        for p in probes
    ]
    times = (vectors["time"] - facts["start_seconds"]) / facts["seconds_per_unit"]
    # The release kicks the outputs for some nanoseconds, which a spline would magnify.
    settled = vectors["time"] > facts["start_seconds"] + 3e-7
    return CubicSpline(times[settled], np.transpose(values)[settled])


def trajectory_error(circuit, flow, start, duration):
    """The worst group's error and the time-scale error, against a Runge-Kutta run of `flow`."""
    times = np.linspace(duration / 1000, duration, 2000)
    tolerances = {"rtol": 1e-10, "atol": 1e-12 * np.abs(start).max()}
    ideal = solve_ivp(flow, (0, duration), start, "DOP853", times, **tolerances).y.T

    def worst(scale):
        groups = zip(np.hsplit(circuit(times * scale), 2), np.hsplit(ideal, 2), strict=True)
        return max(
            np.sqrt(np.mean((got - want) ** 2) / np.var(want, 0).mean()) for got, want in groups
        )

    best = minimize_scalar(worst, bounds=(0.99, 1.01), options={"xatol": 1e-8})
    return best.fun, best.x - 1
