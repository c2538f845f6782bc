"""Fits EHR-GAN until it passes its gate, and draws counterparts."""

import numpy as np
import torch

from fairbench import RunError
from fairbench.nn import seeded

from . import GanSettings
from .quality import assess
from .training import train

MOST_ASSESSED = 1000
PATIENTS_PER_PASS = 2048


class EhrGan:
    """The networks see each value's inverse hyperbolic sine, which tames the long tails of lab values."""

    def __init__(self, settings: GanSettings) -> None:
        self.settings = settings
        self.figures: dict[str, float] = {}

    def fit(self, values: np.ndarray, *, seed: int, device: str) -> None:
        self.low, self.high = values.min((0, 1)), values.max((0, 1))
        series = _compressed(values, device)
        random = np.random.default_rng(seed)
        sample = values[random.permutation(len(values))[:MOST_ASSESSED]]
        for attempt in range(self.settings.attempts):
            with seeded(int(random.integers(2**63)), device):
                self.network = train(series, self.settings, effort=2**attempt)
            counterparts = self.generate(sample, seed=seed, device=device)
            self.figures = assess(sample, counterparts, random) | {"attempts": attempt + 1}
            if not (fault := self._fault()):
                return
        raise RunError(
            f"ehr_gan failed its quality gate in {self.settings.attempts} attempt(s): {fault}. Train longer "
            "(ehr_gan.max_steps, ehr_gan.pretrain_epochs), raise ehr_gan.latent or lower ehr_gan.kl_weight."
        )

    def generate(self, values: np.ndarray, *, seed: int, device: str) -> np.ndarray:
        self.network.to(device)
        with seeded(seed, device), torch.no_grad():
            parts = [self.network(part)[0] for part in _compressed(values, device).split(PATIENTS_PER_PASS)]
        # The training range holds constant variables still and rules out impossible values.
        return np.clip(torch.cat(parts).sinh().cpu().numpy(), self.low, self.high)

    def report(self) -> dict[str, float]:
        return self.figures

    def _fault(self) -> str:
        mmd, noise, closeness = (self.figures[name] for name in ("mmd", "mmd_noise", "closeness"))
        if np.isnan(mmd):
            return "training diverged"
        if mmd > self.settings.max_mmd:
            return f"its MMD of {mmd:.3f} is above ehr_gan.max_mmd ({self.settings.max_mmd})"
        if mmd > noise:
            return f"its MMD of {mmd:.3f} is no better than uniform noise's {noise:.3f}"
        if closeness < self.settings.min_closeness:
            return (
                f"its own-patient closeness of {closeness:.2f} is below ehr_gan.min_closeness "
                f"({self.settings.min_closeness})"
            )
        return ""


def _compressed(values: np.ndarray, device: str) -> torch.Tensor:
    # NumPy's is vectorised, and PyTorch's is not.
    return torch.tensor(np.arcsinh(values), dtype=torch.float32, device=device)
