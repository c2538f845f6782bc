"""Plans one row of a board: a method with its settings, base and generators, as a cell per fold."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

from fairbench.contract.attributes import ALL, default_attribute, named_attributes
from fairbench.contract.plugins import GeneratorPlugin, MethodPlugin, Modality, Needs, TaskKind
from fairbench.contract.records import Cohort
from fairbench.contract.settings import (
    CROSS_FOLDS,
    AttributeSettings,
    CrossFitSettings,
    EncoderSettings,
    Preset,
    validate,
)
from fairbench.discovery.choice import Choice, choose, lacking_packages, model_key
from fairbench.discovery.registry import Registry
from fairbench.discovery.source_digest import source_digest
from fairbench.prepare.settings import PRESETS, TFIDF, PrepareSettings
from fairbench.runner.planning.tasks import TaskPlan
from fairbench.runner.training import fitting
from fairbench.runner.training.cell import Cell, Tuning, Use
from fairbench.study import Study
from fairbench.support import cache
from fairbench.support.errors import UserError

SWAP = "demographic_swap"
DEFAULT_GENERATORS: dict[Preset, dict[Modality, str]] = {
    "fast": {"demographics": SWAP, "series": "ehr_gan", "notes": "rule_paraphrase"},
    "paper": {"demographics": SWAP, "series": "ehr_gan", "notes": "llm_paraphrase"},
}
LIBRARIES = ("fairbench-clinical", "numpy", "pandas", "scikit-learn", "torch", "transformers", "optuna")


class Unsuited(Exception):
    """Why a method cannot run on a cohort."""


@dataclass(frozen=True)
class Row:
    methods: list[Choice[MethodPlugin]]
    """The method, and then those that it wraps or reads."""
    generators: list[Choice[GeneratorPlugin]]
    cells: list[Cell]
    """One for each fold of each repeat."""

    @property
    def method(self) -> str:
        return self.methods[0].plugin.name


class RowPlanner:
    def __init__(self, study: Study, registry: Registry) -> None:
        self.study, self.registry = study, registry
        self.generators = self._generators(study)
        preset = PRESETS.get(study.preset, {})
        self.prepare = validate("prepare", PrepareSettings, {**preset, **study.overrides("prepare")})

    @cached_property
    def libraries(self) -> dict[str, str]:
        return {name: version(name) for name in LIBRARIES}

    @cached_property
    def core(self) -> str:
        return cache.digest(source_digest(fitting.__name__), self.libraries)

    def methods(self, name: str, readers: tuple[str, ...] = ()) -> list[Choice[MethodPlugin]]:
        """A method with its settings, and then every method that it wraps or reads, however indirectly."""
        plugin = self.registry.method(name)
        method = choose(plugin, self.study.preset, self.study.overrides(name))
        found = [method]
        if plugin.wraps:
            base = self.registry.method(getattr(method.settings, plugin.wraps))
            if base.wraps or base.reads or base.needs.kind != plugin.needs.kind:
                raise UserError(
                    f"{base.name} cannot be the base of {name}. "
                    f"Name an {plugin.needs.kind} method that has no base of its own."
                )
            found += self.methods(base.name)
        for source in plugin.sources(method.settings):
            if source in (name, *readers) or self.registry.method(source).needs.kind != plugin.needs.kind:
                raise UserError(
                    f"{name} cannot read the scores of {source}. Set {name}.{plugin.reads} to another "
                    f"{plugin.needs.kind} method, which does not itself read {name}'s."
                )
            found += self.methods(source, (name, *readers))
        return list({choice.plugin.name: choice for choice in found}.values())

    def row(self, name: str, task: TaskPlan) -> Row:
        study, cohort = self.study, task.cohort
        methods = [_with_attribute(method, cohort) for method in self.methods(name)]
        if reason := next(filter(None, (lacking_packages(each.plugin) for each in methods)), None):
            raise Unsuited(reason)
        method = methods[0]
        own = methods[:2] if method.plugin.wraps else [method]
        needs = method.plugin.needs.joined(own[-1].plugin.needs)
        prepare = _prepare_for(own, self.prepare, needs, cohort)
        embedded = needs.prepared_inputs and needs.note_embeddings and "notes" in prepare.modalities
        twinned = [
            name for name in prepare.modalities if needs.counterparts and (name != "notes" or embedded)
        ]
        generators = self._generators_of(twinned)
        models = [model for choice in (*own, *generators.values()) for model in choice.models]
        _require_models(models)
        swaps = needs.kind == "outcome" and SWAP in self.registry.plugins
        swap = choose(self.registry.generator(SWAP), study.preset, {}) if swaps else None
        read = {source: self.row(source, task) for source in method.plugin.sources(method.settings)}
        cross_folds = method.settings.folds if isinstance(method.settings, CrossFitSettings) else CROSS_FOLDS
        shared: dict[str, Any] = {
            "cohort_folder": task.folder,
            "fingerprint": task.fingerprint,
            "core": self.core,
            "prepare": prepare,
            "encoder_identity": _encoder_identity(prepare.encoder) if embedded else None,
            "needs": needs,
            "method": Use.of(method),
            "base": Use.of(own[1]) if own[1:] else None,
            "generators": {modality: Use.of(choice) for modality, choice in generators.items()},
            "swap": Use.of(swap) if swap else None,
            "tuning": self._tuning(needs.kind) if study.tune and any(m.plugin.spaces for m in own) else None,
            "cross_folds": cross_folds if needs.cross_fitted_scores else 0,
            "operating_point": study.rule if needs.operating_point and needs.kind == "outcome" else None,
        }
        cells = [
            Cell(**shared, **place, reads={source: row.cells[number] for source, row in read.items()})
            for number, place in enumerate(task.folds)
        ]
        used = [*generators.values(), *(choice for row in read.values() for choice in row.generators)]
        return Row(methods, list({choice.plugin.name: choice for choice in used}.values()), cells)

    def _tuning(self, kind: TaskKind) -> Tuning:
        from fairbench.runner.training import tuning

        study, metrics = self.study, self.registry.of_kind("metric").values()
        able = [plugin for plugin in metrics if kind in plugin.tunes]
        if len(able) != 1:
            raise UserError(
                f"--tune needs one metric that tunes {kind} tasks, and {len(able)} are installed."
            )
        return Tuning(
            trials=study.tune,
            preset=study.preset,
            fixed=sorted(study.set),
            metric=Use.of(choose(able[0], study.preset, {})),
            code=source_digest(tuning.__name__),
        )

    def _generators_of(self, modalities: list[Modality]) -> dict[Modality, Choice[GeneratorPlugin]]:
        """A default generator that failed to load stops only the methods that need it."""
        for modality, name in DEFAULT_GENERATORS[self.study.preset].items():
            if modality in modalities and modality not in self.generators:
                reason = self.registry.broken.get(name, "it is not installed")
                raise Unsuited(f"it needs the generator {name}, which failed to load ({reason}).")
        return {modality: choice for modality, choice in self.generators.items() if modality in modalities}

    def _generators(self, study: Study) -> dict[Modality, Choice[GeneratorPlugin]]:
        named = [self.registry.generator(name) for name in study.generator]
        if len({plugin.modality for plugin in named}) < len(named):
            raise UserError("--generator names two generators of one modality. Keep one of them.")
        loaded = self.registry.of_kind("generator")
        defaults = [loaded[name] for name in DEFAULT_GENERATORS[study.preset].values() if name in loaded]
        plugins = {plugin.modality: plugin for plugin in (*defaults, *named)}
        return {
            modality: choose(plugin, study.preset, study.overrides(plugin.name))
            for modality, plugin in plugins.items()
        }


def _prepare_for(
    methods: list[Choice[MethodPlugin]], shared: PrepareSettings, needs: Needs, cohort: Cohort
) -> PrepareSettings:
    if needs.kind != cohort.kind:
        raise Unsuited(f"it is for {needs.kind} tasks.")
    present = tuple(name for name in cohort.records.modalities if name in shared.modalities)
    if lacking := [name for name in needs.modalities if name not in present]:
        raise Unsuited(
            f"it needs {' and '.join(lacking)}, and the inputs are {', '.join(present) or 'none'}."
        )
    if not present:
        raise Unsuited(
            f"prepare.modalities keeps none of its inputs ({', '.join(cohort.records.modalities)})."
        )
    update: dict[str, Any] = {"modalities": present}
    for method in methods:
        if isinstance(method.settings, EncoderSettings):
            update |= {"encoder": method.settings.encoder, "pooling": method.settings.pooling}
    return shared.model_copy(update=update)


def _with_attribute(method: Choice[MethodPlugin], cohort: Cohort) -> Choice[MethodPlugin]:
    if not isinstance(method.settings, AttributeSettings):
        return method
    attributes = list(cohort.records.attributes)
    default = method.plugin.settings.model_fields["attribute"].default or default_attribute(attributes)
    text = method.settings.attribute or default
    chosen = text if text == ALL else ",".join(named_attributes(text, attributes))
    settings = method.settings.model_copy(update={"attribute": chosen})
    return Choice(method.plugin, settings, {**method.defaults, "attribute": default})


def _encoder_identity(name: str) -> str:
    if name == TFIDF:
        return name
    _require_models([name])
    return model_key(name)


def _require_models(names: list[str]) -> None:
    for name in dict.fromkeys(names):
        from fairbench.text import check_model

        try:
            check_model(name)
        except UserError as error:
            raise Unsuited(str(error)) from None
