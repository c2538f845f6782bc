"""The first pass over a MEDS dataset."""

import numpy as np
import pandas as pd

from fairbench import UserError
from fairbench_plugins.datasets.meds import MedsSettings
from fairbench_plugins.datasets.meds.dataset import Dataset
from fairbench_plugins.datasets.meds.facts import BLANK, DEATH, Latest, Person, under
from fairbench_plugins.datasets.meds.timeline import Timeline
from fairbench_plugins.datasets.meds.vocabulary import Vocabulary


class Survey:
    """Who the subjects are, where they were seen, and which codes are common."""

    def __init__(
        self, dataset: Dataset, timeline: Timeline, parts: np.ndarray | None, settings: MedsSettings
    ) -> None:
        self.timeline, self.settings = timeline, settings
        self.person = Person(settings.attributes, dataset.columns)
        self.death, self.vocabulary = Latest(prefixes=DEATH), Vocabulary(settings)
        site = settings.site or dataset.site_column
        self.site = Latest.named(site, dataset.columns) if site else None
        self.not_inputs = self.person.codes
        if self.site and self.site.prefixes:
            self.not_inputs += f"|{under(self.site.prefixes)}"
        columns = [*self.person.columns, *([self.site.column] if self.site and self.site.column else [])]

        # Held-out subjects have no say in which codes are used, unless there are no others.
        votes = np.ones(len(timeline), dtype=bool) if parts is None else parts != "test"
        votes |= not votes.any()
        begins = np.zeros(len(timeline), dtype=bool)
        for past in map(timeline.past, dataset.events(columns, "Finding the commonest codes")):
            self.person.add(past)
            self.death.add(past)
            if self.site:
                self.site.add(past)
            self.vocabulary.add(past, votes[past.first] & ~past.matching(self.not_inputs))
            begins[past.first] = True
        self.has_past = pd.Series(begins).groupby(timeline.subject).cummax().to_numpy()
        if not self.has_past.any():
            raise UserError(
                f"No labelled subject has an event in {dataset.root} by its prediction time. "
                "Give labels that were made from this dataset."
            )

    def sites(self) -> np.ndarray | None:
        if self.site is None:
            return None
        names = self.site.at(self.timeline)["value"]
        if self.settings.site and names.isna().all():
            raise UserError(
                f"dataset.site is empty: up to the prediction times, no column or code prefix "
                f"{self.settings.site!r} has a value. Check its spelling."
            )
        return names.mask(names == BLANK).to_numpy(dtype=object, na_value=None)
