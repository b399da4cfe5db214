"""Figures over many clips or trials, with 95% intervals from a seeded bootstrap."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from lrac_deploy.evaluate.metrics import NotMeasured

RESAMPLES = 1000


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None


def weighted_mean(scores: Sequence[tuple[float, float]]) -> Estimate:
    """Of values, each with its weight."""
    values, weights = np.array(scores, float).T
    return _bootstrap(lambda counts: np.average(values, weights=weights * counts), [len(scores)])


def equal_error_rate(same: Sequence[float], different: Sequence[float]) -> Estimate:
    """In percent, from the similarities of the trials of one speaker and those of two."""
    if not (len(same) and len(different)):
        raise NotMeasured("it needs trials both of one speaker and of two")
    thresholds, ranks = np.unique([*same, *different], return_inverse=True)

    def share_rejected(ranks: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return np.bincount(ranks + 1, counts, len(thresholds) + 1).cumsum() / counts.sum()

    def rate(same_counts: np.ndarray, different_counts: np.ndarray) -> float:
        misses = share_rejected(ranks[: len(same)], same_counts)
        false_alarms = 1 - share_rejected(ranks[len(same) :], different_counts)
        return 100 * float(np.interp(0, misses - false_alarms, misses))

    return _bootstrap(rate, [len(same), len(different)])


def _bootstrap(statistic: Callable[..., float], sizes: list[int]) -> Estimate:
    """`statistic` takes, for each sample, how often each of its members is drawn."""
    value, rng = float(statistic(*map(np.ones, sizes))), np.random.default_rng(0)
    if min(sizes) < 2:
        return Estimate(value, None)
    draws = [
        statistic(*(np.bincount(rng.integers(size, size=size), minlength=size) for size in sizes))
        for _ in range(RESAMPLES)
    ]
    low, high = np.percentile(draws, [2.5, 97.5]).tolist()
    return Estimate(value, (low, high))
