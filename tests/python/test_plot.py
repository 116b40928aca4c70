import io
import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from matplotlib import pyplot
from PIL import Image

import offramp
from offramp import plot

TRACE = offramp.Trace([[0.25, 0.9], [0.85, 0.9]])
# Mathematics that cannot be parsed, markup, and what a legend would hide.
NAMES = [r"$\nosuch{$ 5", "<b>a & b</b>", "_first"]


@pytest.fixture(autouse=True)
def without_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def drawn_text(figure):
    with pyplot.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file := io.BytesIO(), format="svg")
    return [element.text for element in ElementTree.fromstring(file.getvalue()).findall(".//{*}text")]


def curves(figure):
    return {panel.get_ylabel(): [line.get_ydata() for line in panel.lines] for panel in figure.axes}


def test_matplotlib_is_imported_only_to_draw_and_its_absence_names_the_extra():
    code = """
import sys, offramp
assert "matplotlib" not in sys.modules
sys.modules["matplotlib"] = None
offramp.plot.confidence(offramp.Trace([[0.5, 0.9]]))"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.endswith("ModuleNotFoundError: plots need matplotlib: pip install matplotlib\n")


def test_learning_joins_consecutive_replays():
    policy = offramp.UCB1(0.1)
    replays = [offramp.replay(policy, TRACE, 50) for _ in range(2)]
    drawn = curves(plot.learning(replays))
    np.testing.assert_allclose(drawn["threshold"][0], np.concatenate([r.threshold_by_round for r in replays]))
    np.testing.assert_allclose(drawn["threshold"][1], 0.3)
    assert drawn["regret"][0][-1] == pytest.approx(sum(replay.regret for replay in replays))
    assert drawn["share that left early"][0].mean() == pytest.approx(np.mean([r.exit_rate for r in replays]))


@pytest.mark.parametrize(("threshold", "left", "reward"), [(0, 1, 0), (0.5, 0.5, 0.275), (1, 0, 0.25)])
def test_a_long_run_is_averaged(threshold, left, reward):
    drawn = curves(
        plot.learning(offramp.replay(offramp.FixedThreshold(threshold, 0.1), TRACE, 32000, in_order=True))
    )
    assert len(drawn["reward"][0]) < 500
    np.testing.assert_allclose(drawn["reward"][0], reward, atol=1e-9)
    np.testing.assert_allclose(drawn["share that left early"][0], left)


def test_a_policy_without_an_overhead_has_no_reward():
    figure = plot.learning(offramp.replay(offramp.FixedThreshold(0.5), TRACE, 10))
    assert list(curves(figure)) == ["threshold", "share that left early"]


def test_a_live_plot_redraws_one_figure():
    live, policy, replays = plot.Live(), offramp.UCB1(0.1), []
    for _ in range(2):
        replays.append(offramp.replay(policy, TRACE, 20))
        assert plot.learning(replays, on=live) is live.figure
    assert (len(pyplot.get_fignums()), len(live.figure.axes)) == (1, 4)
    assert len(curves(live.figure)["regret"][0]) == 40


def test_confidence_counts_the_first_exit_and_the_gain():
    first, gain = (panel.patches[0].get_data().values for panel in plot.confidence(TRACE).axes)
    assert (np.flatnonzero(first).tolist(), np.flatnonzero(gain).tolist()) == ([2, 8], [0, 6])


def test_the_timeline_marks_each_frame_in_the_lane_of_its_exit(walkers):
    results = list(offramp.Gate(lambda frame: [[20, 20, 60, 100]], max_age=0.45).run(walkers))
    lanes, objects = plot.timeline(iter(results)).axes
    marked = {
        label.get_text().split()[0]: [segment[0, 0] for segment in marks.get_segments()]
        for label, marks in zip(lanes.get_yticklabels(), lanes.collections, strict=True)
    }
    assert marked == {name: [r.time for r in results if r.exit == name] for name in ("full", "teem0")}
    assert list(objects.lines[0].get_ydata()) == [len(result.detections) for result in results]


def test_boxes_find_their_frame_in_the_video(walkers, tmp_path):
    result = list(offramp.Gate(lambda frame: [[20, 30, 60, 100, 0.95, "cat"]]).run(walkers))[7]
    (panel,) = plot.boxes(walkers, result).axes
    np.testing.assert_array_equal(panel.images[0].get_array(), offramp.read_frame(walkers, 7))
    np.testing.assert_allclose(panel.patches[0].get_bbox().extents, result.xyxy[0])
    assert panel.texts[0].get_text() == "#1 cat 0.95"
    Image.new("RGB", (384, 256), "red").save(tmp_path / "still.png")
    assert plot.boxes(tmp_path / "still.png", result).axes[0].images[0].get_array()[0, 0].tolist() == [
        255,
        0,
        0,
    ]


def test_boxes_take_every_layout_and_your_own_axes(walker_frames):
    rgb = walker_frames[0]
    figure, panel = pyplot.subplots(figsize=(3, 3))
    for picture, order in [
        (rgb[..., ::-1], "bgr"),
        (np.dstack([rgb, rgb[..., 0]]), "rgb"),
        (Image.fromarray(rgb), "rgb"),
        (torch.tensor(rgb).permute(2, 0, 1), "rgb"),
    ]:
        assert plot.boxes(picture, [[-50, -50, 900, 900]], format=order, on=panel) is figure
        np.testing.assert_array_equal(panel.images[-1].get_array(), rgb)
    assert (panel.get_xlim(), figure.get_figwidth()) == ((0, 384), 3)
    assert plot.boxes(rgb[..., 0], []).axes[0].images[0].get_array().shape == rgb.shape


def test_names_stay_text(walker_frames):
    found = [offramp.Detection([9, 90, 50, 150], 0.5, 0, name) for name in [*NAMES, "a\n\x00" + "b" * 999]]
    labels = drawn_text(plot.boxes(walker_frames[0], found))
    assert {f"{name} 0.50" for name in NAMES} < set(labels)
    assert max(map(len, labels)) < 50
    traces = dict.fromkeys([*NAMES, os.fsdecode(b"caf\xe9.csv")], TRACE)
    assert {*NAMES, "caf\ufffd.csv"} < set(drawn_text(plot.confidence(traces)))


def test_classifications_show_each_readable_picture_with_its_label(walker_frames, tmp_path):
    (tmp_path / "names.txt").write_text("".join(f"$\\no{number}$\n" for number in range(1000)))
    classifier = offramp.Classifier(
        offramp.EarlyExitModel.load("mobilenet_v2", class_names=tmp_path / "names.txt")
    )
    pictures = [tmp_path / "gone.jpg", *walker_frames[:6]]
    with pytest.warns(RuntimeWarning):
        results = classifier.batch(pictures)
    figure = plot.classifications(zip(pictures, results, strict=True), most=5)
    assert drawn_text(figure)[::2] == [f"$\\no{result.class_id}$" for result in results[1:6]]
    np.testing.assert_array_equal(figure.axes[4].images[0].get_array(), walker_frames[4])


def test_activation_maps_have_a_panel_for_each_exit(detr, walker_frames):
    maps = offramp.activation_maps(detr, walker_frames[5], walker_frames[0], size=64)
    for panel, activation in zip(plot.activation_maps(maps).axes, maps, strict=True):
        assert panel.get_title().startswith(activation.exit)
        np.testing.assert_array_equal(panel.images[0].get_array(), activation.picture)
    assert len(plot.activation_maps(maps[0]).axes) == 1


def test_a_comparison_has_a_curve_for_each_method(detr, walkers):
    compared = offramp.compare(detr, walkers, size=64, frames=4, methods=["stride", "motion"])
    (panel,) = plot.comparison(compared).axes
    assert [text.get_text() for text in panel.get_legend().get_texts()] == ["stride", "motion"]
    expected = [(compared.every_frame_seconds / trial.seconds, trial.agreement) for trial in compared.trials]
    np.testing.assert_allclose(np.concatenate([line.get_xydata() for line in panel.lines]), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.timeline([]), "nothing to plot"),
        (lambda: plot.learning({}), "nothing to plot"),
        (lambda: plot.learning(offramp.UCB1(0.1)), "got UCB1; expected ReplayResult"),
        (lambda: plot.comparison([]), "got list; expected Comparison"),
        (lambda: plot.boxes(np.zeros((9, 9, 3)), []), "got float64"),
        (lambda: plot.boxes(np.zeros((9, 8), np.uint8), [], format="nv12"), "expected rgb or bgr"),
        (lambda: plot.boxes(np.zeros((0, 0), np.uint8), []), "empty"),
        (lambda: plot.confidence(TRACE, on=pyplot.gca()), "2 panels"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(offramp.InputError, match=message):
        call()


def test_frames_are_those_that_ffmpeg_decodes(walkers, walker_frames):
    frames = np.stack(list(offramp.read_frames(walkers)))
    assert np.abs(frames.astype(int) - walker_frames).mean((1, 2, 3)).max() < 2
    assert len(list(offramp.read_frames(walkers, 3))) == 3
    np.testing.assert_array_equal(offramp.read_frame(walkers, 11), frames[11])
    for number in (-1, 12):
        with pytest.raises(offramp.InputError, match=f"has no frame {number}"):
            offramp.read_frame(walkers, number)
