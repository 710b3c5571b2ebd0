"""Statistics over seeds. Agarwal et al. (2021) argue for the last two where runs are few and have outliers."""

import numpy as np

from bonspiel.envs.core import Array

_RESAMPLES = 10_000


def by_seed(values: Array, seeds: Array) -> Array:
    """`values` has a row for each run. Runs of one seed share their luck, so together they are one sample."""
    return np.array([values[seeds == seed].mean(axis=0) for seed in dict.fromkeys(seeds)])


def mean_with_interval(samples: Array, is_share: bool) -> tuple[Array, Array, Array]:
    """The mean of the rows, and Student's 95% interval. That is NaN for a single row."""
    from scipy.special import stdtrit

    count = len(samples)
    mean = samples.mean(axis=0)
    half_width = np.nan
    if count > 1:
        half_width = stdtrit(count - 1, 0.975) * samples.std(axis=0, ddof=1) / np.sqrt(count)
    low = mean - half_width
    high = mean + half_width
    if is_share:  # the true share is never in the part that is cut off, so the interval covers it as often
        return mean, np.clip(low, 0, 1), np.clip(high, 0, 1)
    return mean, low, high


def interquartile_mean(samples: Array) -> Array:
    """Along the last axis, the mean without the lowest quarter and the highest."""
    from scipy.stats import trim_mean

    return trim_mean(samples, 0.25, axis=-1)


def bootstrap_interval(samples: Array) -> tuple[float, float]:
    """The 95% percentile interval of the interquartile mean. The same samples, in any order, give the same one."""
    resamples = np.random.default_rng(0).choice(np.sort(samples), (_RESAMPLES, len(samples)))
    low, high = np.quantile(interquartile_mean(resamples), [0.025, 0.975]).tolist()
    return low, high


def chance_of_beating(samples: Array, others: Array) -> float:
    """That a random one of `samples` is higher than a random one of `others`. A tie counts half."""
    return float(np.sign(samples[:, None] - others).mean() + 1) / 2
