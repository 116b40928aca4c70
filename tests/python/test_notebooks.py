"""The notebooks in examples/, run from top to bottom by a real kernel, on less of their own default data."""

import base64
import io
import json
import re

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from PIL import Image
from support import ROOT

NOTEBOOKS = sorted((ROOT / "examples").glob("*.ipynb"))


class Client(NotebookClient):
    redrawings = 0

    def process_message(self, message, cell, index):
        self.redrawings += message["msg_type"] == "update_display_data"
        return super().process_message(message, cell, index)


class Executed:
    """`settings` follow the notebook's parameters. `question` is an expression to evaluate at its end."""

    def __init__(self, name, folder, settings, question):
        notebook = nbformat.read(ROOT / "examples" / name, 4)
        (parameters,) = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
        for setting, value in settings.items():
            assert f"{setting} = " in parameters.source
            parameters.source += f"\n{setting} = {value!r}"
        notebook.cells.append(nbformat.v4.new_code_cell(f"import json; print(json.dumps({question}))"))
        client = Client(notebook, timeout=300, resources={"metadata": {"path": folder}})
        *self.cells, last = [cell for cell in client.execute().cells if cell.cell_type == "code"]
        self.answer, self.redrawings = json.loads(last.outputs[0].text), client.redrawings
        assert not list(folder.iterdir()), "a notebook leaves no files"

    def shown(self, code, kind):
        """What the cells with this code show, in one format."""
        outputs = [output for cell in self.cells if code in cell.source for output in cell.outputs]
        return [output.data[kind] for output in outputs if kind in output.get("data", {})]

    def check_plots(self, count):
        plotting = [cell for cell in self.cells if "offramp.plot." in cell.source]
        assert len(plotting) == count
        for cell in plotting:
            (png,) = self.shown(cell.source, "image/png")  # Once, and not again at the end of the cell.
            assert np.asarray(Image.open(io.BytesIO(base64.b64decode(png))).convert("L")).std() > 10


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_a_notebook_is_valid_and_stored_without_outputs(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)


def test_adaee(tmp_path):
    question = """{
        "regret": {name: sum(replay.regret for replay in replays) for name, replays in history.items()},
        "report": report._repr_html_(),
        "accuracy": traces["sharp"].correct.mean(),
    }"""
    done = Executed("adaee.ipynb", tmp_path, {"DIGITS_PER_CLASS": 20}, question)
    done.check_plots(3)
    assert done.redrawings == 5
    assert "<th>held_out</th><td>40</td>" in done.answer["report"]
    assert done.answer["accuracy"] > 0.5
    assert done.answer["regret"]["GainLearner"] < done.answer["regret"]["UCB1"] / 2
    header, *rows = (
        re.split(r"\s\s+", line) for line in done.shown("offramp.Table", "text/plain")[0].splitlines()
    )
    exit_rates = [float(row[header.index("exit_rate")]) for row in rows]
    assert exit_rates[0] < exit_rates[-1], "more pictures leave when going on is dear"
    assert "<th>pictures</th><td>40</td>" in done.shown("classifier.batch", "text/html")[0]


def test_video(tmp_path):
    question = "[[result.exit for result in results], [map.changed for map in maps], deep.stats.frames]"
    done = Executed("video.ipynb", tmp_path, {"FRAMES": 10, "SIZE": 224}, question)
    done.check_plots(4)
    exits, changed, deep_frames = done.answer
    assert (len(exits), set(exits), deep_frames) == (10, {"full", "teem0"}, 10)
    assert len(changed) == 4
    assert max(changed) > 0.5
    (table,) = done.shown("skipped", "text/html")
    assert "<td>teem0</td>" in table
    assert table.count("<td>person</td>") >= 2


def test_own_detector(tmp_path):
    question = "sorted({found.label for result in results for found in result.detections})"
    done = Executed("own_detector.ipynb", tmp_path, {"FRAMES": 11, "SIZE": 224}, question)
    done.check_plots(3)
    assert (done.answer, done.redrawings) == (["person"], 1)
    summary = re.fullmatch(
        r"(\d+) detector runs in 11 frames, at agreement ([\d.]+)\n", done.cells[-1].outputs[-1].text
    )
    assert 1 <= int(summary[1]) < 11
    assert float(summary[2]) > 0.8
