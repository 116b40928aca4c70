"""Text files as people, Windows and spreadsheets save them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import error_of, output_of

import offramp

TINY = Path(__file__).parent / "stored/model-1"

TRACES = {
    "Excel in UTF-8": "\ufeffconfidence_1,correct_1,confidence_2,correct_2\r\n"
    "0.25,FALSE,0.5,TRUE\r\n0.125,TRUE,1,TRUE\r\n",
    "Excel in German": "sep=;\r\nConfidence 1;Correct 1;Confidence 2;Correct 2;\r\n0,25;0;0,5;1;\r\n"
    "0,125;1;1;1;\r\n;;;;\r\n",
    "NumPy": "# confidence_1 correct_1 confidence_2 correct_2\n2.5e-01 0.0 5e-01 1.0\n"
    "1.25e-01 1.0 1e+00 1.0\n",
    "pandas": ",confidence_1,correct_1,confidence_2,correct_2\n0,0.25,False,0.5,True\n"
    "1,0.125,True,1.0,True\n",
    "details above": "Exported,2024\nPictures,2\n\nconfidence_1,correct_1,confidence_2,correct_2\n"
    ".25,0,.5,1\n.125,1,1,1",
    "notes beside": 'file,confidence_1,correct_1,confidence_2,correct_2,note\n"a, b",0.25,0,0.5,1,\n'
    "c,0.125,1,1,1,dark; wet\n",
    "joined files": "\ufeffconfidence_1,correct_1,confidence_2,correct_2\n0.25,0,0.5,1\n"
    "\ufeffconfidence_1,correct_1,confidence_2,correct_2\n0.125,1,1,1\n",
}


@pytest.mark.parametrize("text", TRACES.values(), ids=TRACES)
def test_a_trace(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    trace = offramp.Trace.read(tmp_path / "a.csv")
    assert trace.confidence.tolist() == [[0.25, 0.5], [0.125, 1]]
    assert trace.correct.tolist() == [[False, True], [True, True]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("confidence_1,confidence_2,confidence_4\n0,0,0\n", "without a gap"),
        ("confidence_1,confidence_2\n%,%\n50,60\n", "line 2: '%'"),
        ("confidence_1,confidence_2\n50%,60%\n", "line 2: '50%'"),
    ],
)
def test_an_unclear_trace(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(offramp.InputError, match=cause):
        offramp.Trace.read(tmp_path / "a.csv")


def read_boxes(folder, text):
    (folder / "a.mp4").touch()
    (folder / "a.boxes.txt").write_bytes(text.encode("cp1252"))
    truth = offramp.find_scenes(folder / "a.mp4")[0].read_truth()
    return {frame: [(found.track_id, found.box) for found in boxes] for frame, boxes in truth.items()}


BOXES = {
    "MOT": "1,7,11,21,30.125,40.5,1,-1,-1,-1\n2,7,11,21,30,40,0,-1,-1,-1\n",
    "MOT's header": "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"
    "1,7,11,21,30.125,40.5,1,3,4,0\n2,7,1,1,3,4,0\n",
    "Excel in German": "Straße 2\r\nBild;Nr;Links;Oben;Breite;Höhe\r\n1;7;11;21;30,125;40,5\r\n"
    "2;7;11;21;30;40;0\r\n",
    "another order": "Conf,Height,Width,Top,Left,Id,Frame\n1,40.5,30.125,21,11,7,1\n0,40,30,21,11,7,2\n",
    "pandas": ",frame,id,x,y,w,h,score\n0,1,7,11,21,30.125,40.5,1\n1,2,7,11,21,30,40,0\n",
    "aligned": " 1  7  11  21  30,125  40,5  1\n 2  7  11  21  30      40    0\n",
}


@pytest.mark.parametrize("text", BOXES.values(), ids=BOXES)
def test_mot_boxes(tmp_path, text):
    assert read_boxes(tmp_path, text) == {0: [(7, (10, 20, 40.125, 60.5))], 1: []}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frame,id,x1,y1,x2,y2\n1,7,11,21,41,61\n", "does not fit MOT"),
        ("frame,x,y,w,h,score\n1,11,21,30,40,1\n", "does not fit MOT"),
        ("l,7,11,21,30,40\n2,7,11,21,30,40\n", "line 1: 'l'"),
        ("1;7;1,011;21;30;40\n", "'1,011' could be either"),
    ],
)
def test_unclear_mot_boxes(tmp_path, text, cause):
    with pytest.raises(offramp.InputError, match=cause):
        read_boxes(tmp_path, text)


def test_cdnets_range_of_frames(tmp_path):
    for part in ("input", "groundtruth"):
        (tmp_path / part).mkdir()
        for number in range(4):
            Image.new("L", (8, 8)).save(tmp_path / part / f"{number}.png")
    (scene,) = offramp.find_scenes(tmp_path)
    (tmp_path / "temporalROI.txt").write_bytes(b"\xef\xbb\xbf2\t3 \r\n\r\n")
    assert list(scene.read_truth()) == [1, 2]
    (tmp_path / "temporalROI.txt").write_text("470 1700")
    with pytest.raises(offramp.InputError, match="none of the 4 frames"):
        scene.read_truth()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_class_names_in_another_encoding_are_refused_with_the_fix(tmp_path, encoding):
    (tmp_path / "names.txt").write_text("cat\nñu\ndog\n", encoding)
    with pytest.raises(offramp.ModelError, match=r"not UTF-8.*save"):
        offramp.EarlyExitModel.load(TINY, class_names=tmp_path / "names.txt")


def test_a_configuration_from_notepad(tmp_path):
    shutil.copy(TINY / "model.safetensors", tmp_path)
    config = json.loads((TINY / "config.json").read_text()) | {"label_names": ["ñu", "猫", "dog"]}
    config["pretrained_cfg"]["input_size"] = [3.0, 96.0, 96.0]
    text = json.dumps(config, indent="\t", ensure_ascii=False)
    (tmp_path / "config.json").write_text(text, "utf-8-sig", newline="\r\n")
    model = offramp.EarlyExitModel.load(tmp_path)
    assert model.labels == ["ñu", "猫", "dog"]
    assert model.preprocess(np.zeros((8, 8), np.uint8)).shape == (1, 3, 96, 96)


def test_a_token_file(tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "a.png")
    with offramp.Server(TINY, port=0, token="open-sesame") as server:
        words = ["classify", "a.png", "--model", TINY, "--exit=off", "--server", server.url, "--deadline=20"]
        (tmp_path / "token").write_text("open-sesame \r\n\r\n", "utf-8-sig")
        assert output_of(*words, "--token-file=token", cwd=tmp_path)[0]["answered_by"] == "server"
        (tmp_path / "token").write_text("open-sesame\r\n", "utf-16")
        assert "UTF-8" in error_of(*words, "--token-file=token", cwd=tmp_path)
