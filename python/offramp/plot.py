"""Plots in one call. They need matplotlib: `pip install matplotlib`.

Each returns its matplotlib figure. It draws on a new one, or `on` a figure of yours, which it clears, or on
a `Live`. Those with one panel also draw `on` an axes.
"""

from __future__ import annotations

import functools
import math
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from offramp._boxes import to_detections
from offramp._core import (
    ActivationMap,
    Classification,
    Comparison,
    FrameResult,
    InputError,
    ReplayResult,
    Trace,
    read_frame,
    read_frames,
)
from offramp._display import printable

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = [
    "Live",
    "activation_maps",
    "boxes",
    "classifications",
    "comparison",
    "confidence",
    "learning",
    "timeline",
]

_Item = TypeVar("_Item")
_Target: TypeAlias = "Live | Figure | Axes | None"
_Replays: TypeAlias = ReplayResult | Sequence[ReplayResult]

# Okabe and Ito's, which the colour-blind can tell apart.
_COLOURS = ["#0072b2", "#d55e00", "#009e73", "#e69f00", "#cc79a7", "#56b4e9"]
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_CHARACTERS = 40
_MOST_POINTS = 160


def _pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "plots need matplotlib: pip install matplotlib", name="matplotlib"
        ) from error
    return pyplot


def _leave_pyplot(figure: Figure, **_formats: object) -> None:
    """A figure that a notebook has shown as a cell's value must not be shown again at the cell's end."""
    if "inline" in _pyplot().get_backend():
        _pyplot().close(figure)


def _new_figure() -> Figure:
    figure = _pyplot().figure(layout="constrained")
    figure._repr_mimebundle_ = functools.partial(_leave_pyplot, figure)
    return figure  # type: ignore[no-any-return]


class Live:
    """One figure, in a notebook's cell or a window, that is shown afresh whenever a plot is drawn `on` it."""

    def __init__(self) -> None:
        self.figure = _new_figure()
        self._output: Any = None

    def _refresh(self) -> None:
        if "inline" in _pyplot().get_backend() and "IPython" in sys.modules:
            if self._output is None:
                self._output = sys.modules["IPython"].display.display(self.figure, display_id=True)
            else:
                self._output.update(self.figure)
            return
        if self.figure.canvas.required_interactive_framework:
            self.figure.show()
        self.figure.canvas.draw_idle()
        self.figure.canvas.flush_events()


def _panels(
    on: _Target, size: tuple[float, float], rows: int = 1, columns: int = 1, **layout: Any
) -> list[Axes]:
    if isinstance(on, _pyplot().Axes):
        if rows * columns > 1:
            raise InputError(f"this plot has {rows * columns} panels; expected a figure, not one axes")
        return [on]
    figure: Any = _new_figure() if on is None else on.figure if isinstance(on, Live) else on
    if figure is not on:
        figure.set_size_inches(size)
    figure.clear()
    return list(figure.subplots(rows, columns, squeeze=False, **layout).flat)


def _finish(on: _Target, panel: Any) -> Figure:
    if isinstance(on, Live):
        on._refresh()
    return panel.figure.figure  # type: ignore[no-any-return]  # The second leaves any subfigure.


def _colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _style(panel: Axes, **labels: Any) -> None:
    panel.set(**labels)
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(alpha=0.25)
    panel.set_axisbelow(True)


def _legend(panel: Axes, entries: Sequence[tuple[Artist, object]], **place: Any) -> None:
    # The names come afterwards, since matplotlib drops any that starts with an underscore.
    legend = panel.legend([mark for mark, _ in entries], ["-"] * len(entries), frameon=False, **place)
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=printable(name, _MOST_CHARACTERS), **_AS_TEXT)


def _listed(items: object, kind: type[_Item]) -> list[_Item]:
    found: list[Any] = list(items) if isinstance(items, Iterable) else [items]
    if not found:
        raise InputError("there is nothing to plot")
    for item in found:
        if not isinstance(item, kind):
            raise InputError(f"got {type(item).__name__}; expected {kind.__name__}")
    return found


def _pixels(picture: Any, format: str, number: int = 0) -> NDArray[np.uint8]:
    if format not in ("rgb", "bgr"):
        raise InputError(f"cannot draw a picture in the format '{format}'; expected rgb or bgr")
    if isinstance(picture, str | os.PathLike):
        is_still = number == 0 or len(list(read_frames(picture, 2))) == 1
        return read_frame(picture, 0 if is_still else number)
    if hasattr(picture, "getexif"):
        from PIL import ImageOps

        picture = ImageOps.exif_transpose(picture).convert("RGB")
    if hasattr(picture, "detach"):
        channels_first = picture.ndim == 3 and picture.shape[0] <= 4 < picture.shape[2]
        picture = (picture.permute(1, 2, 0) if channels_first else picture).cpu()
    array = np.atleast_3d(picture)
    if array.dtype != np.uint8 or np.ndim(picture) not in (2, 3) or array.shape[2] not in (1, 3, 4):
        raise InputError(
            f"got {array.dtype} {np.shape(picture)}; "
            "expected a picture of uint8 with the shape (H, W, 3), (H, W, 4) or (H, W)"
        )
    if array.size == 0:
        raise InputError("the picture is empty")
    return array[..., [0, 0, 0] if array.shape[2] == 1 else [2, 1, 0] if format == "bgr" else [0, 1, 2]]


def _show(panel: Axes, pixels: NDArray[np.uint8], title: str) -> None:
    panel.imshow(pixels, extent=(0, pixels.shape[1], pixels.shape[0], 0))  # A box's edges lie between pixels.
    panel.set_autoscale_on(False)
    panel.set_title(title, fontsize="medium", **_AS_TEXT)
    panel.set_axis_off()


def _height(pixels: NDArray[np.uint8], width: float) -> float:
    """Inches for a picture and its title."""
    return width * min(max(int(pixels.shape[0]) / int(pixels.shape[1]), 0.2), 1.2) + 0.4


def _rounds(replays: list[ReplayResult]) -> dict[str, NDArray[np.float64]]:
    """Each quantity in every round of consecutive replays."""

    def of(replay: ReplayResult) -> dict[str, Any]:
        exits, regret = replay.exit_by_round, replay.regret_by_round
        blank = np.full(len(exits), 0 if replay.best_thresholds else np.nan)  # No overhead, no reward.
        return {
            "threshold": replay.threshold_by_round,
            "share that left early": (exits < exits.max()) | (replay.exit_rate == 1),
            "reward": blank + replay.best_reward - regret,
            "regret": blank + regret,
            "best threshold": blank + (replay.best_thresholds or [0])[0],
            "best reward": blank + replay.best_reward,
        }

    parts = [of(replay) for replay in replays]
    return {name: np.concatenate([part[name] for part in parts], dtype=float) for name in parts[0]}


def learning(replays: _Replays | Mapping[str, _Replays], *, on: _Target = None) -> Figure:
    """A policy's threshold and exit rate over the rounds, and its reward and regret if it has an overhead.

    It takes a result of `replay`, a list of consecutive ones, or a dictionary of either by name. The
    reward is what the thresholds played earn on average over the trace. In a long run, each point is the mean
    of the rounds since the last.
    """
    named = replays if isinstance(replays, Mapping) else {"played": replays}
    if not named:
        raise InputError("there is nothing to plot")
    policies = {name: _rounds(_listed(given, ReplayResult)) for name, given in named.items()}
    rewarded = any(np.isfinite(rounds["reward"]).any() for rounds in policies.values())
    quantities = ["threshold", "share that left early", "reward", "regret"][: 4 if rewarded else 2]
    panels = _panels(on, (9, 5.2 if rewarded else 3), len(quantities) // 2, 2, sharex=True)
    entries: list[tuple[Artist, object]] = []
    for index, (name, rounds) in enumerate(policies.items()):
        count = len(rounds["threshold"])
        edges = np.linspace(0, count, min(count, _MOST_POINTS) + 1).round().astype(int)
        for panel, quantity in zip(panels, quantities, strict=True):
            sums = np.add.reduceat(rounds[quantity], edges[:-1])
            values = sums.cumsum() if quantity == "regret" else sums / np.diff(edges)
            (line,) = panel.plot(edges[1:], values, color=_colour(index), linewidth=1.3)
            if (best := rounds.get(f"best {quantity}")) is not None:
                (dashes,) = panel.plot(edges[1:], best[edges[1:] - 1], "--", color="0.3", lw=1, zorder=3)
        entries.append((line, name))
    for panel, quantity in zip(panels, quantities, strict=True):
        panel.locator_params(axis="x", nbins=4, integer=True)
        _style(panel, ylabel=quantity, xlabel="round" if panel in panels[-2:] else "")
    for panel in panels[:2]:
        panel.set_ylim(-0.03, 1.03)
    if rewarded:
        entries.append((dashes, "best fixed"))
    _legend(panels[1], entries, loc="upper left", bbox_to_anchor=(1, 1))
    return _finish(on, panels[0])


def confidence(traces: Trace | Mapping[str, Trace], *, on: _Target = None) -> Figure:
    """How sure the first exit is over a trace, or several by name, and what the last layer adds to that."""
    named = traces if isinstance(traces, Mapping) else {"trace": traces}
    tables = [trace.confidence for trace in _listed(named.values(), Trace)]
    if not all(map(len, tables)):
        raise InputError("the trace is empty")
    panels = _panels(on, (9, 3), 1, 2)
    entries: list[tuple[Artist, object]] = []
    for index, (name, table) in enumerate(zip(named, tables, strict=True)):
        first, gain = table[:, 0], np.maximum(table[:, -1] - table[:, 0], 0)
        for panel, values in zip(panels, (first, gain), strict=True):
            counts, edges = np.histogram(values, 10, (0, 1))
            steps = panel.stairs(counts / len(table), edges, color=_colour(index), linewidth=2, alpha=0.8)
        entries.append((steps, name))
    _style(panels[0], xlabel="confidence at the first exit", ylabel="share of inputs")
    _style(panels[1], xlabel="confidence gained by going on")
    if isinstance(traces, Mapping):
        _legend(panels[1], entries)
    return _finish(on, panels[0])


def timeline(results: Iterable[FrameResult], *, on: _Target = None) -> Figure:
    """The exit that each frame of a stream took, above the number of objects in it."""
    frames = _listed(results, FrameResult)
    times, exits = np.array([frame.time for frame in frames]), np.array([frame.exit for frame in frames])
    names = sorted(set(exits.tolist()), key=lambda name: (name == "full", name == "region", name))
    lanes, objects = _panels(on, (9, 2.2 + 0.3 * len(names)), 2, sharex=True, height_ratios=[len(names), 3])
    for lane, name in enumerate(names):
        colour = _colour(name in ("full", "region"))
        thickness = min(max(300 / len(frames), 0.5), 5)
        lanes.vlines(times[exits == name], lane - 0.4, lane + 0.4, color=colour, linewidth=thickness)
    lanes.set_yticks(range(len(names)), [f"{name} ({np.mean(exits == name):.0%})" for name in names])
    lanes.set_title(
        f"The detector ran on {np.isin(exits, ['full', 'region']).sum()} of {len(frames)} frames",
        fontsize="medium",
    )
    _style(lanes, ylabel="exit")
    counts = [len(frame.detections) for frame in frames]
    objects.step(times, counts, where="mid", color=_colour(2))
    objects.locator_params(axis="y", integer=True, nbins=4)
    _style(objects, xlabel="seconds", ylabel="objects", ylim=(-0.2, max(counts) + 1))
    return _finish(on, lanes)


def boxes(picture: Any, found: Any, *, format: str = "rgb", on: _Target = None) -> Figure:
    """A `FrameResult`, or whatever a `Gate`'s detector may return, over its picture.

    The picture may be a path. That of the video or folder that a result came from gives the result's frame.
    """
    result = found if isinstance(found, FrameResult) else None
    detections = to_detections(found)
    pixels = _pixels(picture, format, result.frame if result else 0)
    (panel,) = _panels(on, (7, _height(pixels, 7)))
    _show(panel, pixels, f"frame {result.frame}, exit {result.exit}" if result else "")
    for detection in reversed(detections):  # The best ends on top.
        left, top, right, bottom = detection.box
        tracked = detection.track_id is not None
        colour = _colour(detection.class_id if detection.track_id is None else detection.track_id)
        outline = _pyplot().Rectangle((left, top), right - left, bottom - top, fill=False, color=colour, lw=2)
        panel.add_patch(outline)
        name = printable(detection.label or detection.class_id, _MOST_CHARACTERS)
        at_right_edge = left > 0.8 * pixels.shape[1]
        panel.text(
            min(right, pixels.shape[1]) if at_right_edge else max(left, 0),
            max(top, 0),
            f"{f'#{detection.track_id} ' if tracked else ''}{name} {detection.score:.2f}",
            color="white",
            fontsize="small",
            ha="right" if at_right_edge else "left",
            va="bottom" if top > 0.05 * pixels.shape[0] else "top",
            bbox={"facecolor": colour, "linewidth": 0, "pad": 1},
            clip_on=True,
            **_AS_TEXT,
        )
    return _finish(on, panel)


def _gallery(
    on: _Target, pictures: list[tuple[NDArray[np.uint8], str]], columns: int, width: float
) -> Figure:
    columns = min(columns, len(pictures))
    rows = math.ceil(len(pictures) / columns)
    height = max(_height(pixels, width) for pixels, _ in pictures)
    panels = _panels(on, (width * columns, height * rows), rows, columns)
    for panel in panels[len(pictures) :]:
        panel.remove()
    for panel, (pixels, title) in zip(panels, pictures, strict=False):
        _show(panel, pixels, title)
    return _finish(on, panels[0])


def activation_maps(maps: ActivationMap | Iterable[ActivationMap], *, on: _Target = None) -> Figure:
    """The results of `offramp.activation_maps`: the frame, red where each deep exit sees change."""
    chosen = _listed(maps, ActivationMap)
    return _gallery(
        on, [(map.picture, f"{map.exit}: P(change) = {map.changed:.2f}") for map in chosen], 2, 4.5
    )


def classifications(
    results: Mapping[Any, Classification] | Iterable[tuple[Any, Classification]],
    *,
    most: int = 12,
    format: str = "rgb",
    on: _Target = None,
) -> Figure:
    """The first pictures with their labels and exits, from `Classifier.run` or `zip(pictures, results)`."""
    pairs = _listed(results.items() if isinstance(results, Mapping) else results, tuple)
    readable = [(picture, result) for picture, result in pairs if not result.error][: max(most, 0)]
    titled = [
        (_pixels(picture, format), f"{printable(result.label, 24)}\n{result.confidence:.2f} at {result.exit}")
        for picture, result in _listed(readable, tuple)
    ]
    return _gallery(on, titled, 4, 2.25)


def comparison(compared: Comparison, *, on: _Target = None) -> Figure:
    """The result of `offramp.compare`: each method's agreement against its speed, at each of its settings."""
    trials = _listed([compared], Comparison)[0].trials
    (panel,) = _panels(on, (8, 4.2))
    entries: list[tuple[Artist, object]] = []
    for index, method in enumerate(dict.fromkeys(trial.method for trial in trials)):
        own = [trial for trial in trials if trial.method == method]
        speed_ups = [trial.speed_up for trial in own]
        (line,) = panel.plot(
            speed_ups,
            [trial.agreement for trial in own],
            "o-",
            color=_colour(index + 1),
            markersize=4,
            linewidth=2.5 if method == "auto" else 1.2,
        )
        entries.append((line, method))
    panel.set_xscale("log", base=2)
    panel.xaxis.set_major_formatter("{x:g}x")
    # Nobody would choose a setting far below 0.8, unless that is all there is.
    lowest = min(0.8, *(max(t.agreement for t in trials if t.method == name) - 0.05 for _, name in entries))
    speed = "speed-up over detecting every frame" if compared.timed else "frames per detector run"
    _style(panel, xlabel=speed, ylabel="agreement", ylim=(lowest, 1.005))
    _legend(panel, entries, loc="upper left", bbox_to_anchor=(1, 1))
    return _finish(on, panel)
