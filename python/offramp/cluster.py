"""Folders of videos or pictures over a Ray cluster: `python -m offramp.cluster --help`.

Ray schedules the work and retries it. Each task is a stream of its own on one core, so its results do not
depend on where it ran or how often. Every node must see the inputs, and a model folder, at the same path.
"""

import argparse
import contextlib
import functools
import hashlib
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import offramp

PathLike = str | os.PathLike[str]
_PICTURES_PER_TASK = 256
_RETRIES = 5


@dataclass(frozen=True)
class Report:
    results: Path
    tasks_run: int
    tasks_skipped: int
    errors: list[str]
    """Inputs that could not be read. A rerun tries them again."""


@dataclass(frozen=True)
class _Task:
    model: str
    precision: str
    options: dict[str, Any]
    inputs: list[Path]
    model_files: tuple[Path, ...] = ()
    """Where an exported model lies in several."""


_Work = Callable[[_Task], tuple[str, list[str]]]
"""Gives JSON lines, and the errors of inputs that could not be read."""


@functools.lru_cache(maxsize=1)
def _load(name: str, precision: str, _version: str) -> offramp.Model:
    return offramp.open_model(name, threads=1, precision=precision)


def _model(task: _Task) -> offramp.Model:
    """A worker keeps it for its next task, unless its files have changed."""
    return _load(task.model, task.precision, repr(_model_stamps(task)))


def _detect(task: _Task) -> tuple[str, list[str]]:
    detector = offramp.VideoDetector(_model(task), threads=1, **task.options)
    lines = []
    try:
        for result in detector.run(task.inputs[0]):
            lines.append(result.to_json(task.inputs[0]) + "\n")
    except offramp.InputError as error:
        return "".join(lines), [str(error)]
    return "".join(lines), []


def _classifier(task: _Task) -> offramp.Classifier:
    options = dict(task.options)
    policy = offramp.AgreementPolicy(options.pop("agreement")) if "agreement" in options else None
    return offramp.Classifier(_model(task), policy, threads=1, **options)


def _classify(task: _Task) -> tuple[str, list[str]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # The results carry the same messages.
        results = _classifier(task).batch(task.inputs)
    lines = (r.to_json(file) + "\n" for file, r in zip(task.inputs, results, strict=True) if not r.error)
    return "".join(lines), [result.error for result in results if result.error]


def _stamps(path: Path) -> list[tuple[str, int, int]]:
    """What tells whether a file, or the files in a folder, have changed."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]


def _model_stamps(task: _Task) -> list[list[tuple[str, int, int]]]:
    return [_stamps(path) for path in (Path(task.model), *task.model_files)]


def _key(task: _Task) -> str:
    mask = [task.options["mask"]] if "mask" in task.options else []
    inputs = [(path, _stamps(path)) for path in (Path(task.model), *task.model_files, *mask, *task.inputs)]
    settings = (offramp.__version__, task.precision, sorted(task.options.items()))
    return hashlib.sha256(repr((settings, inputs)).encode(errors="backslashreplace")).hexdigest()[:32]


def _write(path: Path, pieces: Iterable[bytes]) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        with Path(folder, path.name).open("wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        Path(folder, path.name).replace(path)


@contextlib.contextmanager
def _connected(address: str | None) -> Iterator[Any]:
    if address is None:  # A cluster of our own stays on this machine, and reports to nobody.
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ModuleNotFoundError:
        raise offramp.Error("a cluster needs Ray: pip install ray") from None
    if ray.is_initialized():
        yield ray
        return
    with ray.init(address or "local", **({} if address else {"include_dashboard": False})):
        yield ray


def _run_on_ray(work: _Work, tasks: dict[Path, _Task], address: str | None) -> dict[Path, list[str]]:
    """Stores each task's results as they come. Returns the errors of each."""
    errors = {}
    with _connected(address) as ray:
        remote = ray.remote(num_cpus=1, max_retries=_RETRIES)(work)
        running = {remote.remote(task): part for part, task in tasks.items()}
        while running:
            (done,), _ = ray.wait(list(running))
            part = running.pop(done)
            try:
                lines, errors[part] = ray.get(done)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", error)
                lines, errors[part] = "", [f"the task of {tasks[part].inputs[0]} failed: {cause}"]
            _write(part.with_suffix(".incomplete") if errors[part] else part, [lines.encode()])
    return errors


def _run(work: _Work, tasks: list[_Task], folder: Path, address: str | None) -> Report:
    (folder / "parts").mkdir(parents=True, exist_ok=True)
    parts = [folder / "parts" / f"{_key(task)}.jsonl" for task in tasks]
    waiting = {part: task for part, task in zip(parts, tasks, strict=True) if not part.exists()}
    errors = _run_on_ray(work, waiting, address) if waiting else {}
    results = folder / "results.jsonl"
    _write(
        results,
        ((part.with_suffix(".incomplete") if errors.get(part) else part).read_bytes() for part in parts),
    )
    return Report(
        results,
        len(waiting),
        len(set(parts)) - len(waiting),
        [e for part in parts for e in errors.get(part, [])],
    )


def _listed(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    found = [Path(path).absolute() for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not found:
        raise offramp.InputError("there is no input")
    return found


def _settings(model: PathLike, precision: str, options: dict[str, Any]) -> _Task:
    name = str(Path(model).absolute() if Path(model).exists() else model)
    return _Task(name, precision, options, [])


def _groups(pictures: list[Path]) -> list[list[Path]]:
    """A group ends at a name with a certain hash, so that new pictures leave the other groups finished."""
    groups: list[list[Path]] = [[]]
    for picture in pictures:
        groups[-1].append(picture)
        digest = hashlib.sha256(os.fsencode(picture.name)).digest()
        if (
            int.from_bytes(digest[:4], "big") % _PICTURES_PER_TASK == 0
            or len(groups[-1]) == 4 * _PICTURES_PER_TASK
        ):
            groups.append([])
    return [group for group in groups if group]


def detect(
    videos: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    model: PathLike = "detr_resnet50",
    precision: str = "auto",
    address: str | None = None,
    **options: Any,
) -> Report:
    """Writes `output`/results.jsonl for the videos at or below these paths.

    `options` are `VideoDetector`'s, with a path for the mask.
    """
    if "mask" in options:
        options["mask"] = Path(options["mask"]).absolute()
    base = _settings(model, precision, options)
    offramp.VideoDetector(_model(base), threads=1, **options)  # A mistake fails here, and once.
    if Path(base.model).exists():
        base = replace(base, model_files=tuple(_model(base).files))
    sources = [
        [scene.frames for scene in offramp.find_scenes(path)] if path.is_dir() else [path]
        for path in _listed(videos)
    ]
    tasks = [replace(base, inputs=[video]) for found in sources for video in found]
    return _run(_detect, tasks, Path(output), address)


def classify(
    pictures: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    model: PathLike = "mobilenet_v2",
    precision: str = "auto",
    address: str | None = None,
    **options: Any,
) -> Report:
    """Writes `output`/results.jsonl for the pictures in these paths. `options`: `exit`, `agreement`."""
    base = _settings(model, precision, options)
    _classifier(base)  # A mistake fails here, and once.
    files = [
        file
        for path in _listed(pictures)
        for file in (offramp.list_pictures(path) if path.is_dir() else [path])
    ]
    if not files:
        raise offramp.InputError("there are no pictures there")
    return _run(
        _classify,
        [replace(base, inputs=group) for group in _groups(files)],
        Path(output),
        address,
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m offramp.cluster", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    parsers = {
        name: commands.add_parser(name, argument_default=argparse.SUPPRESS) for name in ("detect", "classify")
    }
    for command in parsers.values():
        command.add_argument("paths", nargs="+", metavar="PATH")
        command.add_argument("-o", "--output", required=True, help="a folder; a rerun skips what it holds")
        command.add_argument("--address", help="of a Ray cluster; without it, one is started here")
        command.add_argument("--model")
        command.add_argument("--precision")
        command.add_argument("--agreement", type=float)
    parsers["detect"].add_argument("--size", type=int)
    parsers["detect"].add_argument("--gate")
    parsers["detect"].add_argument("--min-score")
    parsers["detect"].add_argument("--max-age", type=float)
    parsers["detect"].add_argument("--lookahead", type=float)
    parsers["detect"].add_argument("--mask")
    parsers["detect"].add_argument("--classes", type=lambda names: names.split(","))
    parsers["classify"].add_argument("--exit")
    options = vars(parser.parse_args())
    job = detect if options.pop("command") == "detect" else classify
    try:
        report = job(options.pop("paths"), **options)
        errors = report.errors
        print(
            f"{report.tasks_run} tasks run, {report.tasks_skipped} skipped; see {report.results}",
            file=sys.stderr,
        )
    except (offramp.Error, OSError) as error:
        errors = [str(error)]
    for message in errors:
        print(f"offramp: error: {message}", file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    # Under its own name, so that the workers can import the tasks.
    from offramp import cluster

    sys.exit(cluster.main())
