"""The figures of docs/accuracy.md: seeded simulations of the code that runs use.

Usage: gate_simulation.py [coverage] [equal] [drops]
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from pytest_voiceeval.results import Result, Verdict
from pytest_voiceeval.runs.comparison import Comparison, compare_rows
from pytest_voiceeval.runs.statistics import rate_of_dialogues
from pytest_voiceeval.runs.tally import Row

SEED = 5
PASS_RATES = (0.5, 0.8, 0.9, 0.97, 0.99)
SAMPLES_AND_DIALOGUES = ((1378, 345), (400, 100), (132, 23), (40, 10), (20, 5))
COVERAGE_TRIALS = 10_000
EQUAL_TRIALS = 2_000
DROP_TRIALS = 300
DROPS = (0.005, 0.01, 0.02, 0.03, 0.04, 0.05)


def dialogue_sizes(sample_count: int, dialogue_count: int, random) -> np.ndarray:
    """Unequal, and at least one sample each."""
    even = np.full(dialogue_count, 1 / dialogue_count)
    return 1 + random.multinomial(sample_count - dialogue_count, even)


def coverage(sizes, pass_rate: float, correlation: float, trial_count: int, random) -> float:
    """Each dialogue draws its own pass rate from a beta distribution."""
    chances = np.full((trial_count, len(sizes)), pass_rate)
    if correlation:
        strength = 1 / correlation - 1
        chances = random.beta(pass_rate * strength, (1 - pass_rate) * strength, chances.shape)
    listed_sizes = sizes.tolist()
    rates = (
        rate_of_dialogues(list(zip(passes.tolist(), listed_sizes, strict=True)))
        for passes in random.binomial(sizes, chances)
    )
    return sum(rate.low <= pass_rate <= rate.high for rate in rates) / trial_count


@dataclass(frozen=True)
class Models:
    """A sample fails where its difficulty, a normal variable, is over the model's limit."""

    sample_count: int = 1378
    dialogue_count: int = 345
    pass_rate: float = 0.9
    clustering: float = 0.5
    """The share of a sample's difficulty that its whole dialogue has."""
    likeness: float = 0.9
    """The share of it that is the same for both models."""
    drop: float = 0.0

    def comparisons(self, trial_count: int) -> Iterator[Comparison]:
        random = np.random.default_rng(SEED)
        sizes = dialogue_sizes(self.sample_count, self.dialogue_count, random)
        passed = list(_rows(sizes))
        failed = [replace(row, verdict=Verdict.FAIL) for row in passed]

        def difficulty() -> np.ndarray:
            of_dialogue = np.repeat(random.normal(size=len(sizes)), sizes)
            own = random.normal(size=self.sample_count)
            return self.clustering**0.5 * of_dialogue + (1 - self.clustering) ** 0.5 * own

        def run(shared: np.ndarray, pass_rate: float) -> list[Row]:
            felt = self.likeness**0.5 * shared + (1 - self.likeness) ** 0.5 * difficulty()
            passes = (felt < NormalDist().inv_cdf(pass_rate)).tolist()
            return [passed[index] if ok else failed[index] for index, ok in enumerate(passes)]

        for _ in range(trial_count):
            shared = difficulty()
            base, new = run(shared, self.pass_rate), run(shared, self.pass_rate - self.drop)
            yield compare_rows(base, new, strict_review=False)


def _rows(sizes: np.ndarray) -> Iterator[Row]:
    """With 23 slices, since each is one more chance of a false alarm."""
    for dialogue, size in enumerate(sizes):
        for turn in range(size):
            labels = {"language": ("en", "fr")[dialogue % 2], "family": f"f{dialogue % 13}"}
            labels |= (
                {"kind": "reply"} if turn % 2 else {"kind": "call", "tool": f"t{dialogue % 6}"}
            )
            labels["dialogue"] = f"d{dialogue}"
            row = Row.of(Result(f"d{dialogue}#{turn}", "sample", (), labels))
            yield replace(row, verdict=Verdict.PASS)


def print_coverage() -> None:
    random = np.random.default_rng(SEED)
    _print_header("Samples, dialogues", "Correlation", *(f"{rate:.0%}" for rate in PASS_RATES))
    for sample_count, dialogue_count in SAMPLES_AND_DIALOGUES:
        sizes = dialogue_sizes(sample_count, dialogue_count, random)
        for correlation in (0, 0.3, 0.6, 0.9):
            shares = (coverage(sizes, p, correlation, COVERAGE_TRIALS, random) for p in PASS_RATES)
            cells = (f"{share * 100:.1f}" for share in shares)
            _print_row(f"{sample_count:,}, {dialogue_count}", correlation, *cells)


def print_equal_models() -> None:
    _print_header(
        "Samples, dialogues",
        "Pass rate",
        "Clustering",
        "Samples that flip",
        "Regression",
        "Cannot conclude",
        "Interval includes it",
    )
    for models in (
        Models(),
        Models(clustering=0.95, likeness=0),
        Models(pass_rate=0.99),
        Models(132, 23),
        Models(132, 23, pass_rate=0.6, likeness=0.5),
        Models(132, 23, pass_rate=0.97, clustering=0.95),
        Models(40, 10, pass_rate=0.6, clustering=0.95, likeness=0),
    ):
        flipped = regressed = undecided = covered = 0
        for comparison in models.comparisons(EQUAL_TRIALS):
            flipped += (len(comparison.broken) + len(comparison.fixed)) / models.sample_count
            regressed += comparison.regressed
            undecided += not (comparison.holds or comparison.regressed)
            covered += comparison.overall.low <= 0 <= comparison.overall.high
        counts = (flipped, regressed, undecided, covered)
        shares = (f"{count / EQUAL_TRIALS:.1%}" for count in counts)
        size = f"{models.sample_count:,}, {models.dialogue_count}"
        _print_row(size, f"{models.pass_rate:.0%}", models.clustering, *shares)


def print_drops() -> None:
    _print_header(
        "Samples that flip", *(f"{drop * 100:g}" for drop in DROPS), "Interval includes it"
    )
    for likeness in (1, 0.98, 0.9, 0.5):
        equal = Models(likeness=likeness)
        flipped = np.mean([len(c.broken) + len(c.fixed) for c in equal.comparisons(100)])
        caught, covered = [], []
        for drop in DROPS:
            comparisons = replace(equal, drop=drop).comparisons(DROP_TRIALS)
            trials = [(c.regressed, c.overall.low <= -drop <= c.overall.high) for c in comparisons]
            caught_share, covered_share = np.mean(trials, axis=0)
            caught.append(f"{caught_share:.0%}")
            covered.append(covered_share)
        _print_row(f"{flipped / equal.sample_count:.1%}", *caught, f"{np.mean(covered):.1%}")


def _print_header(*titles: str) -> None:
    print()
    _print_row(*titles)
    print("|---" * len(titles) + "|")


def _print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


if __name__ == "__main__":
    parts = {"coverage": print_coverage, "equal": print_equal_models, "drops": print_drops}
    for name in sys.argv[1:] or parts:
        parts[name]()
