"""An outside plugin package in one file, quick enough to run whole studies in a test."""

import os
import time
import uuid
from pathlib import Path

import numpy as np
import pandas as pd

import fairbench as fb


class ToySettings(fb.Settings):
    patients: int = 120
    notes: bool = False


class ToyData:
    """Two stays for each patient. A folder, if given, holds the seed in a file."""

    def __init__(self, settings):
        self.settings = settings

    def load(self, source):
        rng = np.random.default_rng(int((source / "seed.txt").read_text()) if source else 0)
        patient = np.repeat(np.arange(self.settings.patients), 2)
        n = len(patient)
        risk = rng.normal(size=n)
        race = rng.choice(["A", "B"], self.settings.patients)[patient]
        values = (risk[:, None, None] + rng.normal(size=(n, 4, 3))).astype(np.float32)
        values[rng.random(values.shape) < 0.3] = np.nan
        marker = np.where(rng.random(n) < 0.2, np.nan, risk + rng.normal(size=n))
        notes = [f"She is a white woman with {'severe' if r > 0 else 'no'} pain, {r:.1f}." for r in risk]
        records = fb.Records(
            patient_ids=patient + 1000,
            attributes=pd.DataFrame({"ward": rng.choice(["east", "west"], n), "race": race}),
            demographics=pd.DataFrame({"race": race, "age": rng.integers(50, 95, n)}),
            static=pd.DataFrame({"marker": marker, "kind": rng.choice(["x", "y", None], n)}),
            series=fb.Series(values, ("pulse", "pressure", "sodium")),
            notes=notes if self.settings.notes else None,
            sites=np.array(list("PQRS"))[patient % 4],
            times=2000 + patient % 10 + np.arange(n) % 2,
            parts=np.where(patient % 3, "train", "test"),
        )
        labels = {"sick": risk + rng.normal(size=n) > 0.5, "rare": np.arange(n) < 3}
        return {name: fb.Cohort(records=records, labels=y, record=np.arange(n)) for name, y in labels.items()}


class RidgeSettings(fb.Settings):
    penalty: float = 1e4


class Ridge:
    """Leaves a file for each fit, so that tests can count them, and misbehaves on request."""

    def __init__(self, settings):
        self.penalty = settings.penalty

    def fit(self, data):
        log = Path(os.environ["TOY_FITS"])
        (log / f"{os.getpid()}-{uuid.uuid4().hex}").touch()
        while len(list(log.iterdir())) > int(os.environ.get("TOY_HANG_AFTER", "999")):
            time.sleep(0.05)
        x, y = data.train.inputs.matrix(), data.train.labels
        self.weights = np.linalg.solve(x.T @ x + self.penalty * np.eye(x.shape[1]), x.T @ (y - y.mean()))

    def predict(self, inputs):
        return 1 / (1 + np.exp(-inputs.matrix() @ self.weights))


class Raising(Ridge):
    def fit(self, data):
        raise ArithmeticError("it went wrong")


class Dying(Ridge):
    def fit(self, data):
        if os.environ.get("TOY_DIE"):
            os._exit(9)
        super().fit(data)


@fb.hookimpl
def fairbench_datasets():
    tasks = (fb.Task("sick", "Falls sick.", "Made up."), fb.Task("rare", "Has too few positives."))
    return [fb.DatasetPlugin(name="toy", summary="Toy.", factory=ToyData, settings=ToySettings, tasks=tasks)]


@fb.hookimpl
def fairbench_methods():
    spaces = {"fast": {"penalty": fb.Range(0.1, 1e3, log=True)}}
    return [
        fb.MethodPlugin(name=name, summary="Toy.", factory=factory, settings=RidgeSettings, spaces=spaces)
        for name, factory in (("ridge", Ridge), ("raising", Raising), ("dying", Dying))
    ]
