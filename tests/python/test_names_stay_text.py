"""Labels and file names that look like formulas, markup or FFmpeg's syntax."""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from PIL import Image
from support import records, run

import offramp

TINY = Path(__file__).parent / "stored/model-1"
FORMULAS = ["=cmd|'x'!A1", "+1", "-1", "@SUM(1)", " =1", "\t=1", "\r=1", "\n=1"]
OTHERS = ["<b>&amp;", "%{pts}", "%d", 'say "a", b', "it's", "a\nb", "a\r\nb", "a\\:b;[c]", "\x1b[31m", "ñ猫"]
NAMES = FORMULAS + OTHERS


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def as_cell(name):
    return "'" + name if name.startswith(tuple(FORMULAS)) else name


def test_classified_files_and_their_labels(tmp_path):
    files, labels = [f"{name}.png" for name in NAMES], ['=A1&"\n<b>"', "%{pts},'", "@\r\n"]
    for number, file in enumerate(files):
        Image.new("RGB", (8, 8), ["blue", "lime", "red"][number % 3]).save(tmp_path / file)
    (tmp_path / "names.json").write_text(json.dumps(labels))
    words = ["--model", TINY, "--class-names=names.json", "--exit=off", "--", *files]
    results = records(run("classify", *words, cwd=tmp_path).stdout)
    assert [(r["file"], r["label"]) for r in results] == [(f, labels[n % 3]) for n, f in enumerate(files)]
    assert run("classify", "-o", "out.csv", *words, cwd=tmp_path).returncode == 0
    cells = ["'" + labels[0], labels[1], "'" + labels[2]]
    assert [(row["file"], row["label"]) for row in rows_of(tmp_path / "out.csv")] == [
        (as_cell(file), cells[n % 3]) for n, file in enumerate(files)
    ]


@pytest.fixture(scope="module")
def odd_detr(detr, tmp_path_factory):
    """Its people have a label that FFmpeg would expand to nothing, or fail on, if it parsed it."""
    labels = list(detr.labels)
    labels[1] = "=%{metadata:none}':,;[a]\\\"<b>"
    path = tmp_path_factory.mktemp("names") / "names.json"
    path.write_text(json.dumps(labels))
    return offramp.EarlyExitModel.load(detr.name, class_names=path)


def test_detected_files_and_their_labels(odd_detr, walkers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [shutil.copy(walkers, f"{name}.mp4") for name in NAMES]
    offramp.VideoDetector(odd_detr, size=32, min_score=1).write(files, "out.csv", frames=1)
    assert [row["source"] for row in rows_of(tmp_path / "out.csv")] == list(map(as_cell, files))
    offramp.VideoDetector(odd_detr, size=192, classes="1").write(walkers, "out.csv", frames=1)
    assert {row["label"] for row in rows_of(tmp_path / "out.csv")} == {"'" + odd_detr.labels[1]}


def test_a_comparison_holds_no_name(walkers, tmp_path):
    video = shutil.copy(walkers, tmp_path / "=<b>'\"\n%{pts}.mp4")
    (tmp_path / f"{video.stem}.jsonl").write_bytes((TINY.parent / "cluster-1/results.jsonl").read_bytes())
    comparison = offramp.compare(None, video, answers=tmp_path, methods="stride", min_score=0.7)
    for name in ("a.svg", "a.csv"):
        comparison.save(tmp_path / name)
        assert "%{" not in (tmp_path / name).read_text()
    assert {row["method"] for row in rows_of(tmp_path / "a.csv")} == {"stride"}
    assert "stride" in {
        text.text for text in ElementTree.fromstring(comparison._repr_svg_()).findall(".//{*}text")
    }
