from __future__ import annotations
import collections.abc
import numpy
import numpy.typing
import os
import pathlib
import torch
import typing
__all__: list[str] = ['ActivationMap', 'AgreementPolicy', 'CameraStats', 'Cameras', 'Classification', 'Classifier', 'ClassifyStats', 'Comparison', 'DetectStats', 'Detection', 'DownloadError', 'EarlyExitModel', 'Error', 'ExitPolicy', 'ExitScore', 'ExitsReport', 'FixedThreshold', 'FrameReader', 'FrameResult', 'GainLearner', 'Gate', 'GateReport', 'GateScore', 'InputError', 'Model', 'ModelError', 'Plan', 'RandomThreshold', 'ReplayResult', 'Scene', 'Server', 'TemporalExitController', 'Trace', 'Trial', 'UCB1', 'VideoDetector', 'VideoRun', 'WriteError', 'activation_maps', 'agreement', 'calibrate', 'compare', 'find_scenes', 'instruction_sets', 'largest_motion', 'list_pictures', 'nms', 'open_model', 'read_frame', 'read_frames', 'record_trace', 'replay', 'roi_align', 'train_exits', 'train_gate']
class Error(Exception):
    pass
class InputError(Error, ValueError):
    pass
class ModelError(Error):
    pass
class DownloadError(Error):
    pass
class WriteError(Error):
    pass
class Detection:
    """
    One box, as x1, y1, x2, y2 in pixels.
    """
    __hash__: typing.ClassVar[None] = None
    def __eq__(self, arg0: typing.Any) -> bool:
        ...
    def __init__(self, box: typing.Annotated[collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex], "FixedSize(4)"], score: typing.SupportsFloat | typing.SupportsIndex = 1.0, class_id: typing.SupportsInt | typing.SupportsIndex = 0, label: str = '', track_id: typing.SupportsInt | typing.SupportsIndex | None = None) -> None:
        ...
    def __repr__(self) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def box(self) -> tuple[float, float, float, float]:
        ...
    @property
    def class_id(self) -> int:
        ...
    @property
    def label(self) -> str:
        ...
    @property
    def score(self) -> float:
        ...
    @property
    def track_id(self) -> int | None:
        ...
class TemporalExitController:
    """
    The entropy gate for one stream, on anybody's logits.
    """
    def __init__(self, entropy_threshold: typing.SupportsFloat | typing.SupportsIndex = 0.97, max_age: typing.SupportsFloat | typing.SupportsIndex = 5.0) -> None:
        ...
    def decide(self, logits: typing.Any) -> str:
        """
        'reuse', 'detect' or 'go_on', for one exit's (unchanged, changed) logits.
        """
    def reset(self) -> None:
        """
        Makes the next frame run the detector.
        """
    def step(self, time: typing.SupportsFloat | typing.SupportsIndex, exits: collections.abc.Iterable[typing.Any]) -> int | None:
        """
        Gates one frame. `exits` yields each exit's logits, and is advanced only as far as needed.
        Returns the exit at which to reuse the stored detections, or None to run the detector.
        """
    @property
    def entropy_threshold(self) -> float:
        ...
    @property
    def max_age(self) -> float:
        ...
class Plan:
    """
    A policy's decision for one input. Hand it back with the feedback, at any later time.
    """
    def __repr__(self) -> str:
        ...
    def leaves(self, confidence: typing.SupportsFloat | typing.SupportsIndex, exit: typing.SupportsInt | typing.SupportsIndex = 0) -> bool:
        """
        Whether an input with this confidence leaves at this exit.
        """
    @property
    def audit(self) -> bool:
        ...
    @property
    def bypass(self) -> bool:
        ...
    @property
    def round(self) -> int:
        ...
    @property
    def threshold(self) -> float:
        """
        Of the first exit.
        """
    @property
    def thresholds(self) -> typing.Annotated[list[float], "FixedSize(4)"]:
        ...
class ExitPolicy:
    """
    Decides when inputs leave a classifier, from anybody's confidences.
    """
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def choose(self) -> Plan:
        ...
    def load(self, path: os.PathLike | str | bytes) -> None:
        ...
    def save(self, path: os.PathLike | str | bytes) -> None:
        ...
    def update(self, plan: Plan, confidences: collections.abc.Sequence[typing.SupportsFloat | typing.SupportsIndex], agrees: collections.abc.Sequence[bool] = []) -> None:
        """
        `confidences` has those of the exits reached, and the last layer's if the input got there.
        In that case `agrees` says whether each exit gave the last layer's answer; only AgreementPolicy needs it.
        """
    @property
    def delay_overhead(self) -> float:
        """
        What getting to the last layer costs at present on top of the overhead.
        """
    @delay_overhead.setter
    def delay_overhead(self, arg1: typing.SupportsFloat | typing.SupportsIndex) -> None:
        ...
    @property
    def exit_count(self) -> int:
        ...
    @property
    def name(self) -> str:
        ...
    @property
    def overhead(self) -> float | None:
        ...
    @property
    def rounds(self) -> int:
        ...
class UCB1(ExitPolicy):
    """
    AdaEE's published learner.
    """
    def __init__(self, overhead: typing.SupportsFloat | typing.SupportsIndex, c: typing.SupportsFloat | typing.SupportsIndex = 1.0, *, exits: typing.SupportsInt | typing.SupportsIndex = 1) -> None:
        ...
class GainLearner(ExitPolicy):
    """
    The default learner for AdaEE's reward.
    """
    def __init__(self, overhead: typing.SupportsFloat | typing.SupportsIndex, *, exits: typing.SupportsInt | typing.SupportsIndex = 1) -> None:
        ...
    @property
    def changes(self) -> int:
        ...
class FixedThreshold(ExitPolicy):
    def __init__(self, threshold: typing.SupportsFloat | typing.SupportsIndex, overhead: typing.SupportsFloat | typing.SupportsIndex | None = None, *, exits: typing.SupportsInt | typing.SupportsIndex = 1) -> None:
        ...
class RandomThreshold(ExitPolicy):
    def __init__(self, overhead: typing.SupportsFloat | typing.SupportsIndex, seed: typing.SupportsInt | typing.SupportsIndex = 0, *, exits: typing.SupportsInt | typing.SupportsIndex = 1) -> None:
        ...
class AgreementPolicy(ExitPolicy):
    """
    Exits as early as it can while giving the whole model's answer on this share of inputs.
    """
    def __init__(self, agreement: typing.SupportsFloat | typing.SupportsIndex = 0.99, seed: typing.SupportsInt | typing.SupportsIndex = 0, *, exits: typing.SupportsInt | typing.SupportsIndex = 1) -> None:
        ...
    @property
    def audits(self) -> int:
        ...
    @property
    def estimated_agreement(self) -> float:
        ...
class Trace:
    """
    What every exit and the last layer said about a set of inputs, as (inputs, exits + 1) arrays.
    """
    @staticmethod
    def read(path: os.PathLike | str | bytes) -> Trace:
        ...
    def __init__(self, confidence: typing.Annotated[numpy.typing.ArrayLike, numpy.float64], correct: typing.Annotated[numpy.typing.ArrayLike, numpy.bool] | None = None, agrees: typing.Annotated[numpy.typing.ArrayLike, numpy.bool] | None = None) -> None:
        ...
    def __len__(self) -> int:
        ...
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def write(self, path: os.PathLike | str | bytes) -> None:
        ...
    @property
    def agrees(self) -> numpy.typing.NDArray[numpy.bool] | None:
        ...
    @property
    def confidence(self) -> numpy.typing.NDArray[numpy.float64]:
        ...
    @property
    def correct(self) -> numpy.typing.NDArray[numpy.bool] | None:
        ...
class ReplayResult:
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def accuracy(self) -> float | None:
        ...
    @property
    def agreement(self) -> float | None:
        ...
    @property
    def agrees_by_round(self) -> numpy.typing.NDArray[numpy.bool]:
        ...
    @property
    def best_reward(self) -> float:
        ...
    @property
    def best_thresholds(self) -> list[float]:
        ...
    @property
    def correct_by_round(self) -> numpy.typing.NDArray[numpy.bool]:
        ...
    @property
    def exit_by_round(self) -> numpy.typing.NDArray[numpy.int32]:
        ...
    @property
    def exit_rate(self) -> float:
        ...
    @property
    def mean_reward(self) -> float:
        ...
    @property
    def regret(self) -> float:
        ...
    @property
    def regret_by_round(self) -> numpy.typing.NDArray[numpy.float64]:
        ...
    @property
    def threshold_by_round(self) -> numpy.typing.NDArray[numpy.float64]:
        ...
class Model:
    """
    A detector or a classifier. Threads and streams may share it.
    """
    def __repr__(self) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def device(self) -> str:
        ...
    @property
    def exit_names(self) -> list[str]:
        ...
    @property
    def family(self) -> str:
        """
        What it was recognised as, and what runs it.
        """
    @property
    def files(self) -> list[pathlib.Path]:
        """
        Those of an ONNX or OpenVINO model.
        """
    @property
    def is_detector(self) -> bool:
        ...
    @property
    def labels(self) -> list[str]:
        ...
    @property
    def name(self) -> str:
        ...
    @property
    def precision(self) -> str:
        ...
    @property
    def precision_agreement(self) -> float | None:
        """
        The agreement of that precision with f32, if calibration measured it.
        """
    @property
    def usual_min_score(self) -> float:
        ...
class EarlyExitModel(Model):
    """
    A built-in network: a list of stages with exits between them.
    """
    @staticmethod
    def catalogue() -> list[str]:
        ...
    @staticmethod
    def load(name: os.PathLike | str | bytes, *, precision: str = 'auto', device: str = 'cpu', engine: str = 'tuned', threads: typing.SupportsInt | typing.SupportsIndex = 0, progress: typing.Any = None, proposals: typing.SupportsInt | typing.SupportsIndex = 0, preprocessing: str = '', class_names: os.PathLike | str | bytes | None = None) -> EarlyExitModel:
        """
        Loads a catalogue name, a model folder or a weight file.
        """
    def classify(self, input: torch.Tensor, features: collections.abc.Sequence[torch.Tensor] = []) -> torch.Tensor:
        """
        Finishes a pass from the outputs of the stages run so far. Returns the last layer's logits.
        """
    def detect(self, input: torch.Tensor, features: collections.abc.Sequence[torch.Tensor] = []) -> list[Detection]:
        """
        Finishes a pass from the outputs of the stages run so far. Returns every candidate, in the input's pixels.
        """
    def exit_logits(self, image: typing.Any, *, format: str = 'rgb') -> torch.Tensor:
        """
        [exits + 1, classes] logits: each exit's, then the last layer's.
        """
    def fingerprint(self, stage: typing.SupportsInt | typing.SupportsIndex) -> str:
        ...
    def preprocess(self, image: typing.Any, size: typing.SupportsInt | typing.SupportsIndex = 0, *, format: str = 'rgb') -> torch.Tensor:
        """
        The [1, 3, H, W] input for a picture.
        """
    def run_stage(self, stage: typing.SupportsInt | typing.SupportsIndex, input: torch.Tensor) -> torch.Tensor:
        """
        Stage 0 takes the input, and each later stage the output of the one before.
        """
    def teem(self, stage: typing.SupportsInt | typing.SupportsIndex, current: torch.Tensor, reference: torch.Tensor) -> torch.Tensor:
        """
        [N, 2] logits, unchanged and changed, from one stage's outputs for two frames.
        """
    @property
    def stage_count(self) -> int:
        ...
    @property
    def teem_stages(self) -> list[int]:
        ...
class ActivationMap:
    """
    What one TEEM makes of a pair of frames.
    """
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def changed(self) -> float:
        """
        The probability that it gives to a scenery change.
        """
    @property
    def exit(self) -> str:
        ...
    @property
    def picture(self) -> numpy.typing.NDArray[numpy.uint8]:
        """
        The current frame in RGB, red where it sees change.
        """
class FrameResult:
    """
    One frame's detections, best first, as parallel arrays and as a list.
    """
    def __repr__(self) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def annotated(self, format: str = 'rgb') -> numpy.typing.NDArray[numpy.uint8]:
        """
        The same with its boxes and captions.
        """
    def image(self, format: str = 'rgb') -> numpy.typing.NDArray[numpy.uint8]:
        """
        A copy of its frame, as 'rgb' or 'bgr'.
        """
    def to_json(self, source: os.PathLike | str | bytes = '') -> str:
        ...
    def to_supervision(self) -> typing.Any:
        """
        As a supervision.Detections.
        """
    @property
    def class_id(self) -> numpy.typing.NDArray[numpy.int32]:
        ...
    @property
    def confidence(self) -> numpy.typing.NDArray[numpy.float32]:
        ...
    @property
    def detections(self) -> list[Detection]:
        ...
    @property
    def dropped(self) -> int:
        """
        Frames without a result since the last that had one.
        """
    @property
    def entered(self) -> list[int]:
        """
        The tracks that are confirmed, and reported here.
        """
    @property
    def exit(self) -> str:
        ...
    @property
    def file(self) -> str:
        ...
    @property
    def frame(self) -> int:
        ...
    @property
    def gap(self) -> float:
        """
        Seconds without a connection since then.
        """
    @property
    def lag(self) -> float | None:
        """
        For a live source, seconds from the frame's arrival to its result.
        """
    @property
    def left(self) -> list[int]:
        """
        Those of them that have ended.
        """
    @property
    def share(self) -> float | None:
        """
        Of a whole run, if the detector saw regions.
        """
    @property
    def size(self) -> tuple[int, int]:
        ...
    @property
    def time(self) -> float:
        ...
    @property
    def track_id(self) -> numpy.typing.NDArray[numpy.int32]:
        """
        -1 for a box without a track.
        """
    @property
    def xyxy(self) -> numpy.typing.NDArray[numpy.float32]:
        ...
class DetectStats:
    def __repr__(self) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def audits(self) -> int:
        ...
    @property
    def detector_runs(self) -> int:
        ...
    @property
    def detector_work(self) -> float:
        ...
    @property
    def estimated_agreement(self) -> float | None:
        ...
    @property
    def exits(self) -> dict[str, int]:
        ...
    @property
    def frames(self) -> int:
        ...
    @property
    def seconds(self) -> float:
        ...
    @property
    def ungated_seconds(self) -> float:
        ...
class Scene:
    """
    One camera's footage.
    """
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def read_truth(self) -> dict[int, list[Detection]]:
        """
        The boxes of each frame that its MOT file or CDnet masks cover.
        """
    @property
    def frames(self) -> pathlib.Path:
        """
        What VideoDetector.run takes.
        """
    @property
    def has_truth(self) -> bool:
        ...
    @property
    def path(self) -> pathlib.Path:
        ...
class ExitScore:
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def accuracy(self) -> float:
        ...
    @property
    def exit(self) -> str:
        ...
    @property
    def f1(self) -> float:
        ...
    @property
    def pairs(self) -> int:
        ...
    @property
    def precision(self) -> float:
        ...
    @property
    def recall(self) -> float:
        ...
    @property
    def split(self) -> str:
        ...
class GateScore:
    """
    The automatic gate on a scene that it was not trained on.
    """
    class Result:
        @property
        def agreement(self) -> float:
            ...
        @property
        def frames_per_run(self) -> float:
            ...
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def after(self) -> GateScore.Result:
        ...
    @property
    def before(self) -> GateScore.Result:
        ...
    @property
    def scene(self) -> str:
        ...
class GateReport:
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def gate_scores(self) -> list[GateScore]:
        ...
    @property
    def held_out(self) -> list[str]:
        ...
    @property
    def scores(self) -> list[ExitScore]:
        ...
    @property
    def trained_on(self) -> list[str]:
        ...
class CameraStats:
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def connected(self) -> bool:
        ...
    @property
    def detection(self) -> DetectStats:
        ...
    @property
    def dropped(self) -> int:
        ...
    @property
    def lag(self) -> float:
        ...
    @property
    def reconnections(self) -> int:
        ...
    @property
    def source(self) -> str:
        ...
    @property
    def worst_lag(self) -> float:
        ...
class Cameras:
    """
    An iterator over the results of several sources, each with its source's name.
    """
    def __enter__(self) -> Cameras:
        ...
    def __exit__(self, arg0: typing.Any, arg1: typing.Any, arg2: typing.Any) -> None:
        ...
    def __iter__(self) -> Cameras:
        ...
    def __next__(self) -> tuple[str, FrameResult]:
        ...
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def close(self) -> None:
        ...
    @property
    def stats(self) -> list[CameraStats]:
        ...
class FrameReader:
    """
    An iterator over a recording's frames.
    """
    def __iter__(self) -> FrameReader:
        ...
    def __next__(self) -> numpy.typing.NDArray[numpy.uint8]:
        ...
class VideoRun:
    """
    An iterator over one source's results.
    """
    def __iter__(self) -> VideoRun:
        ...
    def __next__(self) -> FrameResult:
        ...
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def finish(self) -> list[int]:
        """
        After an iterable of frames, the ids of the tracks that were still open.
        """
    @property
    def stats(self) -> DetectStats:
        ...
class VideoDetector:
    """
    Detects objects in video, running the model only on the frames that need it.
    """
    def __call__(self, frame: typing.Any, time: typing.SupportsFloat | typing.SupportsIndex | None = None, *, format: str | None = None) -> FrameResult:
        """
        The next frame of its own stream.
        """
    def __init__(self, model: typing.Any = 'detr_resnet50', *, size: typing.SupportsInt | typing.SupportsIndex | None = None, gate: str = 'auto', min_score: typing.SupportsFloat | typing.SupportsIndex | collections.abc.Mapping[typing.SupportsInt | typing.SupportsIndex | str, typing.SupportsFloat | typing.SupportsIndex] | str | None = None, classes: str | collections.abc.Sequence[str] | None = None, mask: typing.Any = None, agreement: typing.SupportsFloat | typing.SupportsIndex = 0.96, max_age: typing.SupportsFloat | typing.SupportsIndex = 5.0, entropy_threshold: typing.SupportsFloat | typing.SupportsIndex = 0.97, lookahead: typing.SupportsFloat | typing.SupportsIndex = 2.0, threads: typing.SupportsInt | typing.SupportsIndex = 0) -> None:
        ...
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def finish(self) -> list[int]:
        """
        Ends its own stream, and returns the ids of the tracks that leave with it.
        """
    def reset(self) -> None:
        ...
    def run(self, source: typing.Any, *, fps: typing.SupportsFloat | typing.SupportsIndex = 25.0, frames: typing.SupportsInt | typing.SupportsIndex = 0, format: str | None = None) -> VideoRun:
        """
        A new stream over a video file, a folder of frames, a live source, or any iterable of frames.
        """
    def watch(self, sources: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes], *, frames: typing.SupportsInt | typing.SupportsIndex = 0, format: str | None = None, metrics: str = '', token: str = '') -> Cameras:
        """
        Several sources at once, which take turns at the detector.
        """
    def write(self, sources: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes], outputs: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes], *, fps: typing.SupportsFloat | typing.SupportsIndex = 25.0, frames: typing.SupportsInt | typing.SupportsIndex = 0, format: str | None = None, progress: typing.Any = None) -> DetectStats:
        """
        Runs files or folders into .jsonl, .csv, .txt (MOT) or .mp4 files.
        """
    @property
    def model(self) -> Model | EarlyExitModel:
        ...
    @property
    def stats(self) -> DetectStats:
        ...
class Gate:
    """
    Calls your own detector only on the frames that need it, and tracks its boxes through the others.
    """
    def __call__(self, frame: typing.Any, time: typing.SupportsFloat | typing.SupportsIndex | None = None, *, format: str | None = None) -> FrameResult:
        """
        The next frame of its own stream.
        """
    def __init__(self, detector: collections.abc.Callable, *, min_score: typing.SupportsFloat | typing.SupportsIndex | collections.abc.Mapping[typing.SupportsInt | typing.SupportsIndex | str, typing.SupportsFloat | typing.SupportsIndex] | str | None = None, classes: str | collections.abc.Sequence[str] | None = None, mask: typing.Any = None, agreement: typing.SupportsFloat | typing.SupportsIndex = 0.96, max_age: typing.SupportsFloat | typing.SupportsIndex = 5.0, entropy_threshold: typing.SupportsFloat | typing.SupportsIndex = 0.97, lookahead: typing.SupportsFloat | typing.SupportsIndex = 2.0, trained: os.PathLike | str | bytes | None = None, class_names: collections.abc.Sequence[str] | None = None, format: str = 'rgb') -> None:
        ...
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def finish(self) -> list[int]:
        """
        Ends its own stream, and returns the ids of the tracks that leave with it.
        """
    def reset(self) -> None:
        ...
    def run(self, source: typing.Any, *, fps: typing.SupportsFloat | typing.SupportsIndex = 25.0, frames: typing.SupportsInt | typing.SupportsIndex = 0, format: str | None = None) -> VideoRun:
        """
        A new stream over a video file, a folder of frames, a live source, or any iterable of frames.
        """
    def watch(self, sources: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes], *, frames: typing.SupportsInt | typing.SupportsIndex = 0, format: str | None = None, metrics: str = '', token: str = '') -> Cameras:
        """
        Several sources at once, which take turns at the detector.
        """
    def write(self, sources: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes], outputs: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes], *, fps: typing.SupportsFloat | typing.SupportsIndex = 25.0, frames: typing.SupportsInt | typing.SupportsIndex = 0, format: str | None = None, progress: typing.Any = None) -> DetectStats:
        """
        Runs files or folders into .jsonl, .csv, .txt (MOT) or .mp4 files.
        """
    @property
    def stats(self) -> DetectStats:
        ...
class Trial:
    """
    One way of skipping frames, at one setting, over all the videos.
    """
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def agreement(self) -> float:
        ...
    @property
    def detector_runs(self) -> int:
        ...
    @property
    def detector_work(self) -> float:
        ...
    @property
    def method(self) -> str:
        ...
    @property
    def rerun_seconds(self) -> float | None:
        ...
    @property
    def seconds(self) -> float:
        ...
    @property
    def setting(self) -> float:
        ...
    @property
    def speed_up(self) -> float:
        ...
    @property
    def worst_agreement(self) -> float:
        ...
class Comparison:
    """
    It prints as a table, and a notebook shows it as a plot.
    """
    def __repr__(self) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def _repr_svg_(self) -> str:
        ...
    def save(self, path: os.PathLike | str | bytes) -> None:
        """
        As .svg, .csv or .jsonl.
        """
    @property
    def every_frame_seconds(self) -> float:
        ...
    @property
    def frames(self) -> int:
        ...
    @property
    def lead(self) -> float | None:
        """
        How many times as fast as the best baseline the automatic gate is, at equal agreement.
        """
    @property
    def timed(self) -> bool:
        """
        Otherwise there was no model to time, and detector runs are compared.
        """
    @property
    def trials(self) -> list[Trial]:
        ...
class ExitsReport:
    """
    Measured on the held-out pictures, with the default policy.
    """
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def accuracy(self) -> float | None:
        ...
    @property
    def agreement(self) -> float:
        ...
    @property
    def exit_rates(self) -> dict[str, float]:
        ...
    @property
    def held_out(self) -> list[pathlib.Path]:
        ...
    @property
    def seconds(self) -> float:
        ...
    @property
    def trained_on(self) -> int:
        ...
    @property
    def whole_accuracy(self) -> float | None:
        ...
    @property
    def whole_seconds(self) -> float:
        ...
class Classification:
    def __repr__(self) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def to_json(self, file: os.PathLike | str | bytes = '') -> str:
        ...
    @property
    def answered_by(self) -> str:
        """
        With a server: 'server' or 'device'.
        """
    @property
    def class_id(self) -> int:
        ...
    @property
    def confidence(self) -> float:
        ...
    @property
    def error(self) -> str:
        """
        Why a file of a batch could not be read; otherwise empty.
        """
    @property
    def exit(self) -> str:
        ...
    @property
    def fallback(self) -> str:
        """
        Why the device stood in for the server, if it did.
        """
    @property
    def label(self) -> str:
        ...
class ClassifyStats:
    def __repr__(self) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    @property
    def exits(self) -> dict[str, int]:
        ...
    @property
    def fallbacks(self) -> int:
        ...
    @property
    def pictures(self) -> int:
        ...
    @property
    def served(self) -> int:
        ...
class Classifier:
    """
    Classifies pictures, each leaving the model as early as the policy lets it.
    """
    def __call__(self, image: typing.Any, *, format: str = 'rgb') -> Classification:
        """
        One array, tensor, PIL image or path.
        """
    def __init__(self, model: typing.Any = 'mobilenet_v2', policy: ExitPolicy | None = None, *, exit: str = 'auto', threads: typing.SupportsInt | typing.SupportsIndex = 0, server: str | None = None, deadline: typing.SupportsFloat | typing.SupportsIndex = 1.0, token: str = '', certificate: os.PathLike | str | bytes | None = None) -> None:
        ...
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def batch(self, images: collections.abc.Iterable, *, format: str = 'rgb') -> list[Classification]:
        """
        Several of them, one to a core. Each leaves on its own.
        """
    def run(self, paths: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes], *, progress: typing.Any = None) -> dict[pathlib.Path, Classification]:
        """
        Files, and the pictures in and below folders.
        """
    @property
    def model(self) -> Model | EarlyExitModel:
        ...
    @property
    def policy(self) -> ExitPolicy | None:
        ...
    @property
    def stats(self) -> ClassifyStats:
        ...
class Server:
    """
    Serves a classifier over the Open Inference Protocol until it is closed.
    """
    def __enter__(self) -> Server:
        ...
    def __exit__(self, arg0: typing.Any, arg1: typing.Any, arg2: typing.Any) -> None:
        ...
    def __init__(self, model: typing.Any = 'mobilenet_v2', *, host: str = '127.0.0.1', port: typing.SupportsInt | typing.SupportsIndex = 8000, token: str = '', certificate: os.PathLike | str | bytes | None = None, key: os.PathLike | str | bytes | None = None, queue: typing.SupportsInt | typing.SupportsIndex = 256, threads: typing.SupportsInt | typing.SupportsIndex = 0) -> None:
        ...
    def __repr__(self: object) -> str:
        ...
    def _repr_html_(self: object) -> str:
        ...
    def close(self) -> None:
        ...
    @property
    def model_name(self) -> str:
        ...
    @property
    def url(self) -> str:
        ...
def _locate_openvino(library: os.PathLike | str | bytes) -> None:
    ...
def activation_maps(model: typing.Any, current: typing.Any, reference: typing.Any, *, size: typing.SupportsInt | typing.SupportsIndex = 0, format: str = 'rgb') -> list[ActivationMap]:
    """
    A class activation map for each of the model's TEEMs.
    """
def agreement(shown: collections.abc.Sequence[collections.abc.Sequence[Detection]], reference: collections.abc.Sequence[collections.abc.Sequence[Detection]], min_score: typing.SupportsFloat | typing.SupportsIndex = 0.699999988079071) -> float:
    """
    The F1 of a gate's boxes, a list for each frame, against those of its detector run on every frame.
    """
def calibrate(model: typing.Any, paths: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes], folder: os.PathLike | str | bytes, *, samples: typing.SupportsInt | typing.SupportsIndex = 0, size: typing.SupportsInt | typing.SupportsIndex = 480, threads: typing.SupportsInt | typing.SupportsIndex = 0, progress: typing.Any = None) -> dict[str, float]:
    """
    Prepares a model for int8 and writes a model folder. Returns each precision's agreement with f32.
    """
def compare(model: typing.Any, videos: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes], *, methods: str | collections.abc.Sequence[str] | None = None, frames: typing.SupportsInt | typing.SupportsIndex = 0, answers: os.PathLike | str | bytes | None = None, rerun: bool = False, size: typing.SupportsInt | typing.SupportsIndex | None = None, min_score: typing.SupportsFloat | typing.SupportsIndex | collections.abc.Mapping[typing.SupportsInt | typing.SupportsIndex | str, typing.SupportsFloat | typing.SupportsIndex] | str | None = None, classes: str | collections.abc.Sequence[str] | None = None, mask: typing.Any = None, agreement: typing.SupportsFloat | typing.SupportsIndex | None = None, threads: typing.SupportsInt | typing.SupportsIndex = 0, progress: typing.Any = None) -> Comparison:
    """
    Scores Offramp's gates and the usual ways of skipping frames against the model run on every frame.
    `model` may also be a VideoDetector or a Gate, whose options then hold, or None with `answers`.
    """
def find_scenes(path: os.PathLike | str | bytes) -> list[Scene]:
    """
    The videos, frame folders, and MOTChallenge or CDnet sequences at or below a path.
    """
def instruction_sets() -> list[str]:
    """
    The instruction sets that the kernels can use, the one in use first.
    """
def largest_motion(before: collections.abc.Sequence[Detection], after: collections.abc.Sequence[Detection]) -> float:
    """
    The largest 1 - IoU of any object between two frames; over 0.4 is a scenery change.
    """
def list_pictures(folder: os.PathLike | str | bytes) -> list[pathlib.Path]:
    """
    The pictures in and below a folder, in natural order.
    """
def nms(boxes: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], scores: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], iou_threshold: typing.SupportsFloat | typing.SupportsIndex) -> numpy.typing.NDArray[numpy.int64]:
    """
    The indices of the boxes that no better box overlaps by more, best first.
    """
def open_model(name: os.PathLike | str | bytes, *, precision: str = 'auto', device: str = 'cpu', engine: str = 'tuned', threads: typing.SupportsInt | typing.SupportsIndex = 0, progress: typing.Any = None, proposals: typing.SupportsInt | typing.SupportsIndex = 0, preprocessing: str = '', class_names: os.PathLike | str | bytes | None = None) -> Model | EarlyExitModel:
    """
    Opens an ONNX, OpenVINO or weight file, a model folder, a catalogue name, or OWNER/NAME on the hub.
    """
def read_frame(source: os.PathLike | str | bytes, number: typing.SupportsInt | typing.SupportsIndex = 0) -> numpy.typing.NDArray[numpy.uint8]:
    """
    One of those frames, counting from 0.
    """
def read_frames(source: os.PathLike | str | bytes, frames: typing.SupportsInt | typing.SupportsIndex = 0) -> FrameReader:
    """
    The RGB frames of a video file, a folder of frames or a picture, as `run` sees them; 0 for all.
    """
def record_trace(model: typing.Any, images: collections.abc.Iterable, class_ids: collections.abc.Sequence[typing.SupportsInt | typing.SupportsIndex] = [], *, format: str = 'rgb', threads: typing.SupportsInt | typing.SupportsIndex = 0) -> Trace:
    """
    Runs every exit and the last layer on each picture or path, for `replay`.
    """
def replay(policy: ExitPolicy, trace: Trace, rounds: typing.SupportsInt | typing.SupportsIndex = 100000, *, seed: typing.SupportsInt | typing.SupportsIndex = 0, in_order: bool = False, batch: typing.SupportsInt | typing.SupportsIndex = 1) -> ReplayResult:
    """
    Plays a policy on a trace. The policy goes on from where it is, so a second call is a change of context.
    """
def roi_align(maps: torch.Tensor, boxes: typing.Annotated[numpy.typing.ArrayLike, numpy.float32], size: typing.SupportsInt | typing.SupportsIndex = 7, *, scale: typing.SupportsFloat | typing.SupportsIndex = 1.0, samples: typing.SupportsInt | typing.SupportsIndex = 2, aligned: bool = False) -> torch.Tensor:
    """
    From one [1, C, H, W] map to [boxes, C, size, size].
    """
def train_exits(model: typing.Any, pictures: os.PathLike | str | bytes, folder: os.PathLike | str | bytes, *, exits: str | collections.abc.Sequence[str] | None = None, ignore_labels: bool = False, joint: bool = False, epochs: typing.SupportsInt | typing.SupportsIndex = 3, agreement: typing.SupportsFloat | typing.SupportsIndex = 0.99, seed: typing.SupportsInt | typing.SupportsIndex = 0, threads: typing.SupportsInt | typing.SupportsIndex = 0, progress: typing.Any = None) -> ExitsReport:
    """
    Fits a classifier's exits to a folder of pictures, and writes a model folder.
    """
def train_gate(model: typing.Any, videos: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes], folder: os.PathLike | str | bytes, *, labels: str = 'auto', classes: str | collections.abc.Sequence[str] | None = None, hold_out: os.PathLike | str | bytes | collections.abc.Sequence[os.PathLike | str | bytes] = [], size: typing.SupportsInt | typing.SupportsIndex | None = None, frames: typing.SupportsInt | typing.SupportsIndex = 200, pairs: typing.SupportsInt | typing.SupportsIndex = 4000, epochs: typing.SupportsInt | typing.SupportsIndex = 2, specialise: typing.SupportsFloat | typing.SupportsIndex = 0.2, seed: typing.SupportsInt | typing.SupportsIndex = 0, keep_cache: bool = False, threads: typing.SupportsInt | typing.SupportsIndex = 0, progress: typing.Any = None, exits: str = 'all', consecutive_frames: typing.SupportsInt | typing.SupportsIndex = 600, fresh: bool = False, answers: os.PathLike | str | bytes | None = None, min_score: typing.SupportsFloat | typing.SupportsIndex | collections.abc.Mapping[typing.SupportsInt | typing.SupportsIndex | str, typing.SupportsFloat | typing.SupportsIndex] | str | None = None) -> GateReport:
    """
    Trains the temporal exits of a model, a VideoDetector or a Gate, and writes a model folder.
    """
