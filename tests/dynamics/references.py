"""The non-linear models' equations as the papers give them, sharing no code with the package."""

from itertools import combinations

import numpy as np
from scipy.integrate import solve_ivp

import hamvlsi

HOWSE_EDGES = [[0, 2], [0, 3], [1, 2], [1, 3], [2, 4], [3, 4]]
HOWSE = {"A": 1, "epsilon": 10, "I": [5, 3, 0, 0, 0], "gain": 3}
TRIANGLE = [[0, 1], [0, 2], [1, 2]]


def howse(asymmetric=False, **start):
    gamma, growth = ([[2, 4]], [[5, 3]]) if asymmetric else (2, 5)
    return hamvlsi.hebbian(HOWSE_EDGES, gamma=gamma, lambda_=growth, **HOWSE, **start)


def integrate(rates, start, times):
    run = solve_ivp(
        lambda _, y: rates(y), (0, times[-1]), start, "DOP853", times, rtol=1e-12, atol=1e-13
    )
    return run.y.T


def self_terms(rng, sign):
    S, T = (m + m.T for m in rng.normal(size=(2, 3, 3)))
    I, J = rng.normal(size=(2, 3))

    def rates(y):
        q, p = y[:3], y[3:]
        return np.r_[np.arctanh(p) - T @ p + I, sign * np.arctanh(q) - S @ q + J]

    return hamvlsi.hamiltonian(S, T, I, J, "opposing" if sign > 0 else "restoring"), rates


def lotka_volterra(rng):
    a, b, c, f = rng.uniform(0.1, 2, 4)
    return (
        hamvlsi.lotka_volterra(a, b, c, f),
        lambda y: np.array([a - b * np.exp(y[1]), f * np.exp(y[0]) - c]),
    )


def hopfield(rng, symmetric=True):
    T, I = rng.normal(size=(4, 4)), rng.normal(size=4) / 2
    T = T + T.T if symmetric else T
    mu, gain = rng.uniform(0.5, 2, (2, 4))
    return hamvlsi.hopfield(T, I, mu, gain), lambda u: (-u + T @ np.tanh(gain * u) + I) / mu


def bam(rng):
    M, I, J = rng.normal(size=(3, 2)), rng.normal(size=3), rng.normal(size=2)

    def rates(state):
        x, y = state[:3], state[3:]
        return np.r_[(-x + M @ np.tanh(2 * y) + I) / 0.7, (-y + M.T @ np.tanh(2 * x) + J) / [1, 3]]

    return hamvlsi.bam(M, I, J, 0.7, [1, 3], 2), rates


def hebbian(rng, model="hebbian", asymmetric=False):
    """On full matrices, as Howse writes it. Node 1 also has an edge to itself."""
    edges = [[0, 1], [2, 0], [1, 2], [2, 3]] + [[1, 1]] * (not asymmetric)
    A, epsilon, gain, B = rng.uniform(1, 2, (4, 4))
    I, sign = rng.normal(size=4) / 2, -1 if model == "anti_hebbian" else 1
    gamma, growth = rng.uniform(0.5, 2, (2, len(edges), 1 + asymmetric))
    A *= 3 if model == "shunting" else 1  # or a negative input would outweigh it
    i, j = np.transpose(edges)
    if asymmetric:
        i, j = np.c_[i, j].ravel(), np.c_[j, i].ravel()

    def rates(state):
        x, c, C = state[:4], state[4:], np.zeros((4, 4))
        C[j, i] = c
        C[i, j] = c
        d = np.tanh(gain * x)
        drive = (I + sign * (C + C.T) / 2 @ d) * (B - x if model == "shunting" else 1)
        return np.r_[
            epsilon * (drive - A * x), sign * growth.ravel() * d[i] * d[j] - gamma.ravel() * c
        ]

    keys = {"A": A, "epsilon": epsilon, "I": I, "gamma": gamma, "lambda_": sign * growth}
    ceiling = {"B": B} if model == "shunting" else {}
    return getattr(hamvlsi, model)(edges, gain=gain, **keys, **ceiling), rates


def higher_order(rng):
    edges, I = [[0, 1, 2], [1, 3], [3, 2, 1]], rng.normal(size=4) / 2
    gamma, growth = rng.uniform(0.5, 2, (2, 3))

    def rates(state):
        x, (a, b, c) = state[:4], state[4:]
        d0, d1, d2, d3 = np.tanh(2 * x)
        drive = [a * d1 * d2, a * d0 * d2 + b * d3 + c * d2 * d3, a * d0 * d1 + c * d1 * d3]
        drive.append(b * d1 + c * d1 * d2)
        learning = growth * [d0 * d1 * d2, d1 * d3, d1 * d2 * d3] - gamma * state[4:]
        return np.r_[3 * (drive + I - x), learning]

    return hamvlsi.higher_order(edges, 1, 3, I, gamma, growth, 2), rates


def logistic_learning(rng, output="logistic"):
    edges = [*combinations(range(3), 2), (0, 0)]
    I, mu, tau = rng.normal(size=3) - 0.5, rng.uniform(0.5, 2, 3), rng.uniform(0.5, 2, 4)
    gain, (i, j) = rng.uniform(2, 6, 3), np.transpose(edges)

    def rates(state):
        u, T = state[:3], np.zeros((3, 3))
        T[i, j] = T[j, i] = state[3:]
        S = 1 / (1 + np.exp(-gain * u))
        f = S if output == "logistic" else np.tanh(gain * u)
        return np.r_[(-u + T @ f + I) / mu, (S[i] * S[j] - state[3:]) / tau]

    return hamvlsi.logistic_learning(edges, I, mu, tau, gain, output), rates


CONSERVATIVE = {
    "restoring": lambda rng: self_terms(rng, -1),
    "opposing": lambda rng: self_terms(rng, 1),
    "lotka-volterra": lotka_volterra,
}
GRADIENT_LIKE = {
    "hopfield": hopfield,
    "bam": bam,
    "hebbian": hebbian,
    "asymmetric hebbian": lambda rng: hebbian(rng, asymmetric=True),
    "anti-hebbian": lambda rng: hebbian(rng, "anti_hebbian"),
    "shunting": lambda rng: hebbian(rng, "shunting"),
    "higher-order": higher_order,
    "logistic-learning": logistic_learning,
}
NEITHER = {
    "asymmetric hopfield": lambda rng: hopfield(rng, symmetric=False),
    "tanh output": lambda rng: logistic_learning(rng, "tanh"),
}
MODELS = CONSERVATIVE | GRADIENT_LIKE | NEITHER


def drawn(model, seed):
    """A network, its rates, and a state within its range."""
    rng = np.random.default_rng(seed)
    network, rates = MODELS[model](rng)
    return network, rates, rng.uniform(-0.9, 0.9, network.system.size)


def slopes(function, state, step=1e-5):
    """By central differences, a column for each state."""
    moves = step * np.eye(len(state))
    return np.transpose([(function(state + h) - function(state - h)) / (2 * step) for h in moves])
