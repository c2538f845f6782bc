"""The slow preparation that cells share, each stage cached: notes, embeddings, series and counterparts."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fairbench.discovery.registry import Registry
from fairbench.prepare.encoding import NoteEncoder, SeriesImputer
from fairbench.prepare.settings import TFIDF
from fairbench.prepare.tfidf import Tfidf
from fairbench.runner.training.cell import Cell
from fairbench.runner.training.compute import one_thread
from fairbench.support import cache

PARTS = ("train", "validation", "test")


class Stages:
    def __init__(self, cell: Cell, registry: Registry, device: str) -> None:
        self.cell, self.registry, self.device = cell, registry, device
        self.quality: dict[str, dict[str, float]] = {}
        """The report of each generator whose output has been read."""

    def notes(self) -> list[str]:
        """Every record's note, with demographic cues removed."""
        from fairbench.text import scrub

        def build(folder: Path) -> None:
            _write_json(folder / "texts.json", scrub(self.cell.cohort().records.notes or []))

        return _read_json(cache.entry("notes", self.cell.stage_key(), build) / "texts.json")

    def paraphrases(self) -> list[str]:
        """A counterpart of every note. Nothing is fitted, so one set serves all folds."""
        from fairbench.text import scrub

        use = self.cell.generators["notes"]

        def build(folder: Path) -> None:
            generator = use.build(self.registry)
            texts = generator.generate(self.notes(), seed=self.cell.seed, device=self.device)
            _write_json(folder / "texts.json", scrub(texts))
            _write_report(folder, generator)

        folder = cache.entry("paraphrases", self.cell.stage_key(use, self.cell.seed), build)
        self.quality[use.name] = _read_json(folder / "report.json")
        return _read_json(folder / "texts.json")

    def embeddings(self, *, paraphrased: bool = False) -> np.ndarray:
        """Every record's note as a vector, centred and scaled as the training part prescribes."""
        texts = self.paraphrases() if paraphrased else self.notes()
        if self.cell.prepare.encoder == TFIDF:
            return self._tfidf().transform(texts)
        vectors = self._pretrained(texts)
        real = self._pretrained(self.notes()) if paraphrased else vectors
        return NoteEncoder(real[record_rows(self.cell)["train"]]).transform(vectors)

    def _tfidf(self) -> Tfidf:
        def build(folder: Path) -> None:
            notes = self.notes()
            with one_thread():
                Tfidf.fit([notes[row] for row in record_rows(self.cell)["train"]]).save(folder / "tfidf.npz")

        return Tfidf.load(cache.entry("embeddings", self.cell.fold_key(TFIDF), build) / "tfidf.npz")

    def _pretrained(self, texts: list[str]) -> np.ndarray:
        """A frozen model's vector of each text, NaN for a blank one."""
        prepare, precision = self.cell.prepare, self.cell.prepare.encoder_precision

        def build(folder: Path) -> None:
            from fairbench.text import embed

            written = [row for row, text in enumerate(texts) if text.strip()] or [0]
            chosen = [texts[row] for row in written]
            vectors = embed(chosen, prepare.encoder, prepare.pooling, self.device, precision)
            embeddings = np.full((len(texts), vectors.shape[1]), np.nan, dtype=np.float32)
            embeddings[written] = vectors
            np.save(folder / "embeddings.npy", embeddings)

        key = cache.digest(texts, self.cell.encoder_identity, prepare.pooling, precision, self.cell.core)
        return np.load(cache.entry("embeddings", key, build) / "embeddings.npy")

    def series(self) -> dict[str, np.ndarray]:
        """Each part's series, scaled and imputed as the training part prescribes."""
        rounds = self.cell.prepare.mice_rounds

        def build(folder: Path) -> None:
            series, rows = self.cell.cohort().records.series, record_rows(self.cell)
            assert series
            with one_thread():
                encoder = SeriesImputer(series.values[rows["train"]], rounds)
                for part in PARTS:
                    np.save(folder / f"{part}.npy", encoder.transform(series.values[rows[part]]))

        folder = cache.entry("series", self.cell.fold_key(rounds), build)
        return {part: np.load(folder / f"{part}.npy") for part in PARTS}

    def series_counterparts(self) -> np.ndarray:
        use, seed = self.cell.generators["series"], self.cell.fold_seed

        def build(folder: Path) -> None:
            generator, training = use.build(self.registry), self.series()["train"]
            with one_thread():
                generator.fit(training, seed=seed, device=self.device)
                generated = generator.generate(training, seed=seed, device=self.device)
                _write_report(folder, generator)
            if generated.shape != training.shape or not np.isfinite(generated).all():
                raise ValueError(f"{use.name} must return finite series of the shape it was given")
            np.save(folder / "series.npy", generated.astype(np.float32))

        folder = cache.entry("counterparts", self.cell.fold_key(use, self.cell.prepare.mice_rounds), build)
        self.quality[use.name] = _read_json(folder / "report.json")
        return np.load(folder / "series.npy")


def record_rows(cell: Cell) -> dict[str, np.ndarray]:
    """The records behind each part's examples."""
    fold = cell.examples()
    return {part: np.unique(cell.cohort().record[getattr(fold, part)]) for part in PARTS}


def _write_report(folder: Path, generator: Any) -> None:
    report = generator.report() if hasattr(generator, "report") else {}
    figures = {name: float(value) for name, value in report.items() if np.isfinite(value)}
    _write_json(folder / "report.json", figures)


def _write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value))


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
