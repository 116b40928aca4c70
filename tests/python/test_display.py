import base64
import io
import os
import shutil
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter
from PIL import Image

import offramp

MARKUP = "<script>alert('$x^2$')</script> & \"so\""
FRAME = np.zeros((64, 96, 3), np.uint8)


def page(item):
    """What a notebook would show, parsed strictly."""
    markup = DisplayFormatter().format(item)[0]["text/html"]
    root = ElementTree.fromstring(markup.encode())
    assert {"tex2jax_ignore", "mathjax_ignore"} <= set(root.get("class").split())
    assert not list(root.iter("script"))
    return root


def rows(item):
    return [[cell.text or "" for cell in row] for row in page(item).iter("tr")]


def fields(item):
    return {name.text: value.text for name, value in page(item).find("table")}


def result_with(labels):
    boxes = [offramp.Detection([10, 20, 30, 40], 0.95, index, label) for index, label in enumerate(labels)]
    return offramp.Gate(lambda frame: boxes)(FRAME)


@pytest.fixture(scope="module")
def mobilenet():
    return offramp.EarlyExitModel.load("mobilenet_v2")


def test_a_frame_lists_its_boxes_and_their_labels_stay_text():
    result = result_with([MARKUP])
    assert fields(result) == {
        "frame": "0",
        "time": "0.000",
        "exit": "full",
        "detections": "1",
        "entered": "1",
    }
    assert rows(result)[-1] == ["1", MARKUP, "0", "0.950", "10, 20, 30, 40"]
    assert fields(result.detections[0])["label"] == MARKUP
    assert fields(result_with([]))["detections"] == "0"


def test_length_is_bounded(mobilenet):
    crowd = result_with([f"{number}{'x' * 5000}" for number in range(100)])
    assert len(crowd._repr_html_()) < 8000
    assert "20 of 100 rows" in crowd._repr_html_()
    assert fields(mobilenet)["labels"].endswith("(1000 in all)")
    assert len(rows(offramp.Table([crowd] * 500, rows=3))) == 4


def test_file_names_stay_text(mobilenet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("<img src=x onerror=a()>$a$.png", os.fsdecode(b"caf\xe9\n\x1b.png")):
        Image.fromarray(FRAME).save(name)
    table = offramp.Table(offramp.Classifier(mobilenet).run("."))
    names = ["<img src=x onerror=a()>$a$.png", "caf\ufffd\ufffd\ufffd.png"]
    assert [row[0] for row in rows(table)[1:]] == names
    assert [line.split("  ")[0] for line in repr(table).splitlines()[1:]] == names
    assert [
        os.path.basename(fields(result)["file"]) for result in offramp.Gate(lambda _: []).run(".")
    ] == names
    with pytest.warns(RuntimeWarning):
        (failed,) = offramp.Classifier(mobilenet).batch(["<b>gone.png"])
    assert "<b>gone.png" in fields(failed)["error"]


def test_classifiers_and_policies(mobilenet):
    classifier = offramp.Classifier(mobilenet, offramp.FixedThreshold(0))
    result = classifier(FRAME)
    assert fields(result)["label"] == result.label
    assert fields(classifier.stats) == {"pictures": "1", "exits": "glance128: 1"}
    assert fields(classifier)["model"] == fields(mobilenet)["name"] == "mobilenet_v2"
    assert "policy" not in fields(offramp.Classifier(mobilenet, exit="off"))

    trace = offramp.Trace([[0.2, 0.9], [0.8, 0.9]], correct=[[False, True], [True, True]])
    assert fields(trace)["accuracy"] == "0.500, 1.000"
    policy = offramp.FixedThreshold(0.5, 0.1)
    played = offramp.replay(policy, trace, 10, in_order=True)
    assert (fields(played)["mean_reward"], fields(played)["exit_rate"]) == ("0.300", "0.500")
    assert fields(policy)["rounds"] == "10"
    assert "rounds 10" in repr(played)
    assert "regret" not in fields(offramp.replay(offramp.FixedThreshold(0.5), trace, 10))
    assert "audits" in fields(offramp.AgreementPolicy())


def test_streams_before_and_after_their_frames(detr, walkers):
    gate = offramp.Gate(lambda frame: [])
    assert fields(offramp.VideoDetector(detr)) == {"model": "detr_resnet50", "stats": "each run has its own"}
    gate(FRAME)
    assert fields(gate)["frames"] == "1"
    run = gate.run([FRAME] * 4)
    list(run)
    assert fields(run) == fields(run.stats)
    assert (fields(run)["frames per run"], fields(run)["exits"]) == ("4.000", "full: 1, teem0: 3")
    with gate.watch([walkers]) as cameras:
        list(cameras)
    assert dict(zip(*rows(cameras)[1:], strict=True))["frames"] == "12"


def test_an_activation_map_shows_its_picture_if_pillow_is_there(detr, walker_frames, monkeypatch):
    activation = offramp.activation_maps(detr, walker_frames[5], walker_frames[0], size=64)[0]
    source = page(activation).find("img").get("src")
    assert Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))).size == (96, 64)
    monkeypatch.setitem(sys.modules, "PIL", None)
    assert page(activation).find("img") is None
    assert fields(activation)["exit"] == "teem1"


def test_a_comparison_shows_its_plot_and_every_trial(detr, walkers):
    comparison = offramp.compare(detr, walkers, size=64, frames=4, methods=["stride", "motion"])
    assert base64.b64decode(page(comparison).find("img").get("src").split(",")[1]).startswith(b"<svg")
    methods = [row[0].text for row in page(comparison).find("details").iter("tr")]
    assert methods == ["method", *(trial.method for trial in comparison.trials)]


def test_scenes_and_a_training_report(detr, walkers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(walkers, "<i>.mp4")
    (tmp_path / "<i>.boxes.txt").write_text("".join(f"{n + 1},1,{9 * n},90,40,96,1\n" for n in range(12)))
    assert fields(offramp.find_scenes("<i>.mp4")[0]) == {"path": "<i>.mp4", "has_truth": "True"}
    report = offramp.train_gate(detr, "<i>.mp4", "out", exits="deep", size=64, pairs=40, epochs=1)
    assert "<i>.mp4" in fields(report)["held_out"]
    assert [row[0] for row in rows(report)[3:]] == [score.exit for score in report.scores]


def test_a_table_takes_only_results():
    assert repr(offramp.Table([])) == "0 of 0 rows"
    with pytest.raises(offramp.InputError, match="got str"):
        offramp.Table(["cat.jpg"])
