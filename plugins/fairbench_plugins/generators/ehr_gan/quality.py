"""How like the real series the counterparts are, as a population and patient by patient."""

from functools import partial

import numpy as np


def assess(real: np.ndarray, fake: np.ndarray, random: np.random.Generator) -> dict[str, float]:
    """Figures for `[patients, steps, variables]` arrays whose rows are paired and in random order."""
    noise = random.uniform(real.min((0, 1)), real.max((0, 1)), real.shape)
    real, fake, noise = (series.reshape(len(real), -1).astype(float) for series in (real, fake, noise))
    between_real = _squared_distances(real, real)
    # Rounding leaves identical patients a tiny distance apart.
    differs = between_real > 1e-9
    # If all patients are alike, take the distance at which each value is one SD off.
    bandwidth = float(np.median(np.sqrt(between_real[differs] if differs.any() else real.shape[1])))
    distances = _squared_distances(fake, real)
    kernel = partial(rbf, bandwidth=bandwidth)
    reals, fakes, across = kernel(between_real), kernel(_squared_distances(fake, fake)), kernel(distances)
    noises, to_noise = (kernel(_squared_distances(noise, other)) for other in (noise, real))
    figures = {"mmd": mmd(reals, fakes, across), "mmd_noise": mmd(reals, noises, to_noise)}
    if half := len(real) // 2:
        # Paired samples are closer than two real ones, so the floor is set against other patients' twins.
        figures["mmd_unpaired"] = mmd(reals[:half, :half], fakes[half:, half:], across[half:, :half])
        figures["mmd_floor"] = mmd(reals[:half, :half], reals[half:, half:], reals[half:, :half])
    own = distances.diagonal()[:, None]
    no_farther = (distances <= own) & differs
    return figures | {
        "closeness": float(1 - no_farther.sum() / max(differs.sum(), 1)),
        "nearest_is_own": float(1 - no_farther.any(axis=1).mean()),
        "rmse": float(np.sqrt(np.square(fake - real).mean())),
    }


def rbf(squared_distances: np.ndarray, bandwidth: float) -> np.ndarray:
    return np.exp(squared_distances / (-2 * bandwidth**2))


def mmd(within_first: np.ndarray, within_second: np.ndarray, across: np.ndarray) -> float:
    """The root of the biased estimate of squared maximum mean discrepancy, from three kernel matrices."""
    return float(np.sqrt(np.maximum(within_first.mean() + within_second.mean() - 2 * across.mean(), 0)))


def _squared_distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.maximum(np.square(left).sum(1)[:, None] + np.square(right).sum(1) - 2 * (left @ right.T), 0)
