"""How many trials a Monte Carlo run takes, and which of them ngspice repeats."""

from numbers import Integral

from hamvlsi.errors import InputError
from hamvlsi.models.network import Network
from hamvlsi.variation.statistics import trials_to_show, yield_interval
from hamvlsi.variation.trials import ENGINES, MonteCarloRun, Trials

DEFAULT_TRIALS = {"fast": 1_000, "ngspice": 20}
CLOSE_CALL = 10  # the default trials are multiplied by this if they leave the verdict open
CROSS_CHECKS, CROSS_CHECKS_IF_LARGE, LARGE_DEVICES = 3, 2, 2_000
MAX_TRIAL_STATES = 5_000_000  # trials times states, which is about 1 GB


def trial_numbers(
    network: Network,
    engine: str,
    trials: int | None,
    trial: int | None,
    seed: int,
    checks: int | None,
) -> range:
    """The numbers of the trials to run. It refuses options that make no sense."""
    if engine not in ENGINES:
        raise InputError(f"Unknown engine: {engine!r}. Choose {' or '.join(ENGINES)}.")
    given = {
        "count of trials": trials,
        "trial": trial,
        "seed": seed,
        "count of cross-checks": checks,
    }
    for name, value in given.items():
        minimum = 1 if name == "count of trials" else 0
        if value is not None and not (isinstance(value, Integral) and value >= minimum):
            raise InputError(f"The {name} must be a whole number from {minimum}, not {value!r}.")
    if trial is not None:
        if trials is not None:
            raise InputError("Give a count of trials, or one trial to replay, but not both.")
        return range(trial, trial + 1)
    most, count = max_trials(network), trials or DEFAULT_TRIALS[engine]
    if engine == "fast" and not trials:
        count = max(count, min(most, trials_to_show(network.limits.min_yield)))
    if count > most:
        raise InputError(f"{count:,} trials are too many: the limit for this network is {most:,}.")
    return range(count)


def max_trials(network: Network) -> int:
    return MAX_TRIAL_STATES // network.system.size


def is_close_call(monte_carlo: MonteCarloRun, found: Trials) -> bool:
    """Whether the wanted yield lies within the interval that these trials give."""
    low, high = yield_interval(
        (monte_carlo.judge.scores(found.figures) <= 1).sum(), len(found.numbers)
    )
    return low < monte_carlo.judge.limits.min_yield <= high


def trials_to_repeat(monte_carlo: MonteCarloRun, found: Trials, count: int | None) -> list[int]:
    """The trials on which ngspice checks the fast engine: the worst, and then the first few."""
    if count is None:
        count = (
            CROSS_CHECKS_IF_LARGE if len(monte_carlo.instances) > LARGE_DEVICES else CROSS_CHECKS
        )
    worst = found.numbers[int(monte_carlo.judge.scores(found.figures).argmax())]
    return [*dict.fromkeys([worst, *found.numbers[:count]])][:count]
