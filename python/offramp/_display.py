"""How a notebook shows results: as tables of bounded length, in which every name stays text."""

import base64
import html
import io
import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from offramp import _core

_MOST_ROWS = 20
_MOST_ITEMS = 8
_MOST_CHARACTERS = 120
# Controls, the bytes of a file name that are not UTF-8, and marks that would reverse the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufffe\uffff]")

_Fields = dict[str, object]


def printable(name: object, most: int = _MOST_CHARACTERS) -> str:
    """One line of at most so many characters. The middle goes, since paths differ at their ends."""
    text = str(name)
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"
    return _UNPRINTABLE.sub("\ufffd", text)


def _words(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) < 100 else f"{value:.1f}"
    if isinstance(value, Mapping):
        value = [f"{name}: {_words(item)}" for name, item in value.items()]
    if isinstance(value, list):
        more = [f"… ({len(value)} in all)"] if len(value) > _MOST_ITEMS else []
        return ", ".join([*map(_words, value[:_MOST_ITEMS]), *more]) or "none"
    return "" if value is None else printable(value)


def _cells(tag: str, values: Iterable[object]) -> str:
    return "".join(f"<{tag}>{html.escape(_words(value))}</{tag}>" for value in values)


def _named(item: object, names: str) -> _Fields:
    return {name: getattr(item, name) for name in names.split()}


def _ratio(above: float, below: float) -> float | None:
    return above / below if below else None


def _frame(result: _core.FrameResult) -> _Fields:
    return {
        "file": result.file or None,
        **_named(result, "frame time exit"),
        "detections": len(result.detections),
        "entered": result.entered or None,
        "left": result.left or None,
        "lag": result.lag,
    }


def _detection(found: _core.Detection) -> _Fields:
    return {**_named(found, "track_id label class_id score"), "box": [round(edge) for edge in found.box]}


def _detect_stats(stats: _core.DetectStats) -> _Fields:
    return {
        **_named(stats, "frames detector_runs"),
        "frames per run": _ratio(stats.frames, stats.detector_runs),
        **_named(stats, "exits audits estimated_agreement seconds ungated_seconds"),
    }


def _own_stream(owner: _core.Gate | _core.VideoDetector) -> _Fields:
    """Zeros would puzzle whoever has just finished a run."""
    return _detect_stats(owner.stats) if owner.stats.frames else {"stats": "each run has its own"}


def _classification(result: _core.Classification) -> _Fields:
    if result.error:
        return {"error": result.error}
    return {
        **_named(result, "label class_id confidence exit"),
        "answered_by": result.answered_by or None,
        "fallback": result.fallback or None,
    }


def _classify_stats(stats: _core.ClassifyStats) -> _Fields:
    return {
        **_named(stats, "pictures exits"),
        "served": stats.served or None,
        "fallbacks": stats.fallbacks or None,
    }


def _classifier(classifier: _core.Classifier) -> _Fields:
    policy = classifier.policy
    return {
        "model": classifier.model.name,
        "policy": policy.name if policy else None,
        **_classify_stats(classifier.stats),
    }


def _model(model: _core.Model) -> _Fields:
    return {
        "name": model.name,
        "kind": "detector" if model.is_detector else "classifier",
        **_named(model, "family device precision"),
        "stage count": getattr(model, "stage_count", None),
        **_named(model, "exit_names labels"),
    }


def _policy(policy: _core.ExitPolicy) -> _Fields:
    its_own = {name: getattr(policy, name, None) for name in ("changes", "audits", "estimated_agreement")}
    return {**_named(policy, "name overhead exit_count rounds"), **its_own}


def _trace(trace: _core.Trace) -> _Fields:
    def means(table: Any) -> object:
        return np.mean(table, axis=0).tolist() if table is not None and len(table) else None

    return {
        "inputs": len(trace),
        "exits": trace.confidence.shape[1] - 1,
        "mean confidence": means(trace.confidence),
        "accuracy": means(trace.correct),
        "agreement": means(trace.agrees),
    }


def _replay(result: _core.ReplayResult) -> _Fields:
    reward = _named(result, "regret mean_reward best_reward best_thresholds")
    return {
        "rounds": len(result.exit_by_round),
        **(reward if result.best_thresholds else {}),
        **_named(result, "exit_rate accuracy agreement"),
    }


def _exits_report(report: _core.ExitsReport) -> _Fields:
    return {
        "trained_on": report.trained_on,
        "held_out": len(report.held_out),
        **_named(report, "exit_rates agreement accuracy whole_accuracy"),
        "speed-up": _ratio(report.whole_seconds, report.seconds),
    }


def _gate_score(score: _core.GateScore) -> _Fields:
    return {
        "scene": score.scene,
        "agreement before": score.before.agreement,
        "agreement after": score.after.agreement,
        "frames per run before": score.before.frames_per_run,
        "frames per run after": score.after.frames_per_run,
    }


def _camera(stats: _core.CameraStats) -> _Fields:
    return {
        **_named(stats, "source connected dropped reconnections lag worst_lag"),
        **_named(stats.detection, "frames detector_runs"),
    }


def _just(names: str) -> Callable[[object], _Fields]:
    return lambda item: _named(item, names)


# What to say of each type. A field that is None is left out.
_FIELDS: dict[type, Callable[[Any], _Fields]] = {
    _core.ActivationMap: _just("exit changed"),
    _core.CameraStats: _camera,
    _core.Cameras: lambda cameras: {"sources": len(cameras.stats)},
    _core.Classification: _classification,
    _core.Classifier: _classifier,
    _core.ClassifyStats: _classify_stats,
    _core.Comparison: _just("frames every_frame_seconds lead"),
    _core.DetectStats: _detect_stats,
    _core.Detection: _detection,
    _core.Model: _model,
    _core.ExitPolicy: _policy,
    _core.ExitScore: _just("exit split pairs accuracy precision recall f1"),
    _core.ExitsReport: _exits_report,
    _core.FrameResult: _frame,
    _core.Gate: _own_stream,
    _core.GateReport: _just("trained_on held_out"),
    _core.GateScore: _gate_score,
    _core.ReplayResult: _replay,
    _core.Scene: _just("path has_truth"),
    _core.Server: _just("model_name url"),
    _core.Trace: _trace,
    _core.Trial: _just("method setting agreement worst_agreement detector_runs seconds rerun_seconds"),
    _core.VideoDetector: lambda detector: {"model": detector.model.name, **_own_stream(detector)},
    _core.VideoRun: lambda run: _detect_stats(run.stats),
}


def _fields(item: object) -> _Fields:
    for kind in type(item).__mro__:
        if kind in _FIELDS:
            return {name: value for name, value in _FIELDS[kind](item).items() if value is not None}
    raise _core.InputError(f"got {type(item).__name__}; expected one of Offramp's results")


def _as_text(markup: str) -> str:
    """Without these classes, a notebook sets whatever lies between two dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{markup}</div>'


class Table:
    """A list or a dictionary of results, one to a row. It prints as text, and a notebook shows it as HTML."""

    def __init__(self, results: Iterable[object] | Mapping[Any, object], rows: int = _MOST_ROWS) -> None:
        if rows < 0:
            raise _core.InputError(f"the number of rows is {rows}; expected 0 or more")
        named = list(
            results.items() if isinstance(results, Mapping) else ((None, result) for result in results)
        )
        shown = [{**({} if name is None else {"": name}), **_fields(result)} for name, result in named[:rows]]
        self._columns = list(dict.fromkeys(itertools.chain.from_iterable(shown)))
        self._rows = [[row.get(column) for column in self._columns] for row in shown]
        self._note = f"{len(shown)} of {len(named)} rows" if len(shown) < len(named) or not shown else ""

    def __repr__(self) -> str:
        lines = [self._columns, *([_words(value) for value in row] for row in self._rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join(filter(None, [*aligned, self._note]))

    def _repr_html_(self) -> str:
        body = "".join(f"<tr>{_cells('td', row)}</tr>" for row in self._rows)
        return _as_text(
            f"<table><thead><tr>{_cells('th', self._columns)}</tr></thead><tbody>{body}</tbody></table>"
            + (f"<p>{self._note}</p>" if self._note else "")
        )


def _image(kind: str, content: bytes, description: str) -> str:
    return f'<img alt="{description}" src="data:image/{kind};base64,{base64.b64encode(content).decode()}"/>'


def _thumbnail(activation: _core.ActivationMap) -> str:
    try:
        from PIL import Image
    except ModuleNotFoundError:
        return ""
    picture, file = Image.fromarray(activation.picture), io.BytesIO()
    picture.thumbnail((480, 480))
    picture.save(file, "JPEG")
    return _image("jpeg", file.getvalue(), "The frame, red where the exit sees change")


def _tables(*lists: list[Any], rows: int = _MOST_ROWS) -> str:
    return "".join(Table(results, rows)._repr_html_() for results in lists if results)


def _comparison(comparison: _core.Comparison) -> str:
    plot = _image("svg+xml", comparison._repr_svg_().encode(), "Agreement against speed")
    trials = _tables(comparison.trials, rows=len(comparison.trials))  # A fixed list of settings.
    return f"{plot}<details><summary>Every trial</summary>{trials}</details>"


# What follows the fields.
_DETAILS: dict[type, Callable[[Any], str]] = {
    _core.ActivationMap: _thumbnail,
    _core.Cameras: lambda cameras: _tables(cameras.stats),
    _core.Comparison: _comparison,
    _core.FrameResult: lambda result: _tables(result.detections),
    _core.GateReport: lambda report: _tables(report.gate_scores, report.scores),
}


def _html(self: object) -> str:
    rows = "".join(
        f"<tr>{_cells('th', [name])}{_cells('td', [value])}</tr>" for name, value in _fields(self).items()
    )
    details = _DETAILS[type(self)](self) if type(self) in _DETAILS else ""
    return _as_text(f"<b>{html.escape(type(self).__name__)}</b><table>{rows}</table>{details}")


def _line(self: object) -> str:
    fields = "; ".join(f"{name} {_words(value)}" for name, value in _fields(self).items())
    return f"<{type(self).__name__}: {fields}>"


def attach() -> None:
    for kind in _FIELDS:
        kind._repr_html_ = _html  # type: ignore[attr-defined]
        if "__repr__" not in vars(kind):
            kind.__repr__ = _line  # type: ignore[method-assign, assignment]
