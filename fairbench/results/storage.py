"""Result files: written in their published form, and read as if a stranger wrote them."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fairbench.discovery.registry import NAME, installed
from fairbench.results.privacy import exposure, publish
from fairbench.results.schema import Result
from fairbench.support.cache import digest
from fairbench.support.errors import UserError
from fairbench.support.tables import plain
from fairbench.support.writing import replacing

FORMAT_VERSION = Result.model_fields["format_version"].default
LARGEST_FILE_MB = 5
DEEPEST_NESTING = 20
LARGEST_NUMBER = 1e12
SHARED_OPTIONS = ("preset", "split", "folds", "repeats", "seed", "min_count", "intersect", "trials")
DECIMALS = 6
LONGEST_SLUG = 48
# Below this depth a value takes one line: a metric's figures for one attribute, a group, a setting.
SPREAD: dict[str, Any] = {
    "scores": {"metrics": {"*": {"by_attribute": {}}}, "groups": {}, "sites": {}, "findings": {}},
    "cohort": {"flow": {}, "groups": {}},
    "run": {"plugins": {}, "tuned": {}},
}


def write_result(result: Result, out: Path) -> Path:
    """Write the published form into `out`, replacing only an earlier run of the same row and board."""
    content = publish(result).model_dump(mode="json", exclude_defaults=True)
    content["scores"] = _rounded(content["scores"])
    path = (
        Path(out) / f"{slug(result.dataset, result.task, result.level, result.label)}.{row_key(result)}.json"
    )
    with replacing(path) as partial:
        text = _laid_out({"format_version": result.format_version, **content}, SPREAD)
        partial.write_text(f"{text}\n", encoding="utf-8", newline="\n")
    return path


def read_results(paths: Path | str | Iterable[Path | str]) -> list[Result]:
    """Validate these files, and every `.json` under these folders. Identical copies count once."""
    found: dict[str, tuple[Path, Result]] = {}
    for path in _files([paths] if isinstance(paths, str | Path) else paths):
        result = _read(path)
        other, first = found.setdefault(row_key(result), (path, result))
        if first.scores != result.scores:
            raise UserError(
                f"{other} and {path} give different scores for the row {plain(result.label)!r} of one board. "
                "Keep the one you trust and remove the other."
            )
    return [found[key][1] for key in sorted(found)]


def conditions(result: Result) -> dict[str, Any]:
    """All that results must share to be ranked together."""
    shared: dict[str, Any] = {"dataset": result.dataset, "task": result.task, "level": result.level}
    shared |= {"format": result.format_version, "operating_point": result.decisions.operating_point}
    if cohort := result.cohort:
        shared |= {"simulated": cohort.simulated, "cohort": cohort.fingerprint}
    if run := result.run:
        shared |= run.model_dump(include={*SHARED_OPTIONS, "prepare"})
        shared["rules"] = run.plugins[result.dataset].settings if result.dataset in run.plugins else {}
        # A run records a metric only when a setting changed its formula.
        shared["metrics"] = {n: use.settings for n, use in run.plugins.items() if n in result.scores.metrics}
    return shared


def board_key(result: Result) -> str:
    return digest(conditions(result))[:8]


def row_key(result: Result) -> str:
    return f"{board_key(result)}-{digest(result.method, result.label)[:8]}"


def slug(*words: str | None) -> str:
    """A file name that every system accepts, whatever the words hold."""
    cleaned = (re.sub(r"[^a-z0-9_]+", "-", word.lower())[:LONGEST_SLUG].strip("-") for word in words if word)
    return "--".join(filter(None, cleaned))


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(value, DECIMALS) if isinstance(value, float) else value


def _laid_out(value: Any, spread: dict[str, Any] | None, indent: str = "") -> str:
    """JSON with an entry per line where `spread` says so, for small files and readable diffs."""
    if spread is None or not value:
        return json.dumps(value, separators=(",", ":"))
    inner = f"{indent} "
    if isinstance(value, list):
        lines, (opening, closing) = [_laid_out(item, None) for item in value], "[]"
    else:
        parts = {key: _laid_out(item, spread.get(key, spread.get("*")), inner) for key, item in value.items()}
        lines, (opening, closing) = [f"{json.dumps(key)}: {part}" for key, part in parts.items()], "{}"
    body = ",\n".join(inner + line for line in lines)
    return f"{opening}\n{body}\n{indent}{closing}"


def _files(paths: Iterable[Path | str]) -> Iterator[Path]:
    for path in map(Path, paths):
        if path.is_dir():
            # Names with a leading dot are unfinished writes, or another system's metadata.
            found = (file for file in path.rglob("*") if file.suffix.lower() == ".json" and not file.is_dir())
            yield from sorted(file for file in found if not file.name.startswith("."))
        elif path.exists():
            yield path
        else:
            raise UserError(
                f"{path} does not exist. Name result files, or the folder that `run --out` wrote."
            )


def _read(path: Path) -> Result:
    try:
        result = _parse(path)
        _require_sense(result)
    except ValidationError as error:
        problem = error.errors()[0]
        reason = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    except RecursionError:
        reason = f"it is nested more than {DEEPEST_NESTING} deep"
    except ValueError as error:
        reason = str(error)
    else:
        return result
    raise UserError(
        f"{plain(str(path))} is not a valid result file ({plain(reason)[:300]}). "
        "Remove it, or write it again with `fairbench run`."
    )


def _parse(path: Path) -> Result:
    if not path.is_file() or path.stat().st_size > LARGEST_FILE_MB << 20:
        raise ValueError(f"it is not an ordinary file of at most {LARGEST_FILE_MB} MB")
    content = json.loads(path.read_bytes())
    version = content.get("format_version") if isinstance(content, dict) else None
    if type(version) is not int:
        raise ValueError("it has no format_version")
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} has result format {version}, and this fairbench reads up to {FORMAT_VERSION}. "
            "Upgrade fairbench to open it."
        )
    _require_bounded(content, DEEPEST_NESTING)
    if version == 1:
        # Its one rule for outcomes was the best F1 on validation.
        run_on_outcome = content.get("run") and not content.get("level")
        content["decisions"] = {"operating_point": "f1" if run_on_outcome else None}
    return Result.model_validate_json(json.dumps(content), strict=True)


def _require_bounded(value: Any, depth: int) -> None:
    if depth == 0:
        raise RecursionError
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _require_bounded(item, depth - 1)


def _require_sense(result: Result) -> None:
    if not (NAME.fullmatch(result.dataset) or result.cohort is None):
        raise ValueError("its dataset is not the name of a plugin")
    if (result.cohort is None) != (result.run is None):
        raise ValueError("it has only one of cohort and run")
    if result.run and shlex.split(result.run.command)[:2] != ["fairbench", "run"]:
        raise ValueError("its command is not a `fairbench run`")
    limits = {name: plugin.limits for name, plugin in installed().of_kind("metric").items()}
    for name, metric in result.scores.metrics.items():
        parts = (metric, *metric.by_attribute.values())
        for estimate in (*parts, *(part.excess for part in parts if part.excess)):
            figures = [getattr(estimate, field, None) for field in ("value", "low", "high", "chance")]
            lowest, highest = limits.get(name) or (-LARGEST_NUMBER, LARGEST_NUMBER)
            if not all(lowest <= figure <= highest for figure in figures if figure is not None):
                raise ValueError(f"{name} lies outside {lowest:g} to {highest:g}")
            if estimate.low is not None and estimate.high is not None and estimate.low > estimate.high:
                raise ValueError(f"an interval of {name} ends before it starts")
    pairs = [(group.events, group.rows) for group in result.scores.groups]
    if cohort := result.cohort:
        pairs += [(cohort.positives, cohort.examples), (cohort.patients, None)]
        pairs += [(group.positives, group.examples) for group in cohort.groups]
        pairs += [(count, None) for count in (*dict(cohort.flow).values(), *cohort.counts.values())]
    for part, whole in pairs:
        limit = LARGEST_NUMBER if whole is None else whole
        if not 0 <= (part or 0) <= limit <= LARGEST_NUMBER:
            raise ValueError("a count is negative, or larger than the total it is part of")
    if found := exposure(result):
        raise ValueError(f"it shows {found}")
