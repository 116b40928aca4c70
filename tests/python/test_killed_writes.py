"""SIGKILL at a random step of writing leaves the old file or the new one, whole.

A kill after a random time would nearly always miss the write, so kill_at_step.c counts the steps.
"""

import json
import random
import shutil
import signal
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from support import hub, run

import offramp

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def killer(tmp_path_factory):
    library = tmp_path_factory.mktemp("killer") / "killer.so"
    source = Path(__file__).with_name("kill_at_step.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder, noise = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    for name, colour in {"dark": 0, "light": 150}.items():
        (folder / name).mkdir()
        for number in range(10):
            pixels = noise.integers(colour, colour + 100, (32, 32, 3), np.uint8)
            Image.fromarray(pixels).save(folder / name / f"{number}.png")
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".partial")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def stem(name):
    """What a file's name and that of its temporary share."""
    return name.split(".")[0]


class Job:
    """A command that writes below `folder`, which holds a copy of `old` at each start."""

    def __init__(self, killer, folder, words, old=None, env=()):
        self.folder, self.words, self.old = folder.resolve(), words, old
        self.env = {"LD_PRELOAD": killer, "KILL_FOLDER": self.folder, **dict(env)}
        self.before = contents(old) if old else {}
        self.steps = self.start(-1)
        self.after = contents(self.folder)

    def start(self, last_step):
        shutil.rmtree(self.folder, ignore_errors=True)
        if self.old:
            shutil.copytree(self.old, self.folder)
        done = run(*self.words, "--threads=1", env={**self.env, "KILL_STEP": last_step})
        assert done.returncode == (0 if last_step < 0 else -signal.SIGKILL), done.stderr
        return [line.split()[1:] for line in done.stderr.splitlines() if line.startswith("step ")]

    def kills(self, seed, each=1):
        """Kills it `each` times in every file that it writes, and once just before a file takes its name."""
        chance, writes = random.Random(seed), defaultdict(list)
        for step, (call, name) in enumerate(self.steps):
            writes[stem(name) if call == "write" else call].append(step)
        commits = writes.pop("fsync") + writes.pop("rename")
        chosen = [step for steps in writes.values() for step in chance.sample(steps, min(each, len(steps)))]
        for step in [*chosen, chance.choice(commits)]:
            _, name = self.start(step)[-1]
            # The proof that the kill came in mid-write: bytes that never got their name.
            assert any(path.stat().st_size for path in self.folder.glob(f"{stem(name)}.*.partial"))
            yield stem(name)

    def assert_old_or_new(self, varying=()):
        """`varying` names the files that hold timings, and so are new with other bytes each time."""
        now = contents(self.folder)
        assert set(now) <= {*self.before, *self.after}
        for name, data in now.items():
            if name not in varying:
                assert data in (self.before.get(name), self.after.get(name)), name
            elif name.endswith(".json"):
                json.loads(data)
            else:
                assert load_file(self.folder / name)

    def assert_finishes(self):
        done = run(*self.words, env={name: self.env[name] for name in self.env.keys() - {"LD_PRELOAD"}})
        assert done.returncode == 0, done.stderr
        assert set(contents(self.folder)) == set(self.after)


def test_a_new_model_folder(killer, pictures, tmp_path):
    words = [
        "train",
        "exits",
        pictures,
        "--model",
        STORED / "model-1",
        "--exits=paper",
        "-o",
        tmp_path / "out",
    ]
    job, hit = Job(killer, tmp_path / "out", words), set()
    for name in job.kills(seed=1):
        hit.add(name)
        job.assert_old_or_new(varying={"exits.safetensors", "report.json"})
        if name == "model":
            job.assert_finishes()
    assert hit == {"config", "model", "exits", "report", "calibration"}


def test_a_model_that_is_trained_again(killer, pictures, tmp_path):
    words = ["train", "exits", pictures, "--model", tmp_path / "out", "--exits=paper", "-o", tmp_path / "out"]
    job, found = Job(killer, tmp_path / "out", words, old=STORED / "model-1"), set()
    for _ in job.kills(seed=2, each=2):
        job.assert_old_or_new(varying={"exits.safetensors", "report.json"})
        model = offramp.EarlyExitModel.load(job.folder)
        found.add((*model.labels, *model.exit_names))
    assert found == {("blue", "green", "red", "glance32", "branch7", "paper"), ("dark", "light", "paper")}


def test_a_detectors_exits_and_gate(killer, walkers, tmp_path):
    words = ["train", "calibration", walkers, "--model", STORED / "deep-exits-1", "--size=64", "--samples=2"]
    job, hit = Job(killer, tmp_path / "out", [*words, "-o", tmp_path / "out"]), set()
    for name in job.kills(seed=3):
        hit.add(name)
        job.assert_old_or_new()
    assert hit == {"exits", "gate", "calibration"}


def test_a_learners_state(killer, pictures, tmp_path):
    words = ["classify", pictures, "--model", STORED / "model-1", "--overhead=0.1", "--state"]
    (tmp_path / "old").mkdir()
    assert run(*words, tmp_path / "old/state.json").returncode == 0
    job = Job(killer, tmp_path / "out", [*words, tmp_path / "out/state.json"], old=tmp_path / "old")
    assert job.after != job.before
    for _ in job.kills(seed=4, each=2):
        job.assert_old_or_new()
        policy = offramp.GainLearner(0.1, exits=3)
        policy.load(job.folder / "state.json")
        assert policy.rounds in (20, 40)
    job.assert_finishes()


def test_a_download(killer, cached_models, tmp_path):
    offramp.EarlyExitModel.load("mobilenet_v2")
    whole = contents(cached_models / "mobilenet_v2")
    folder = tmp_path / "models/mobilenet_v2"

    def answer(name):
        # At the hub, the class names are another model's config.json. They are fetched first.
        body = whole[name if (folder / "class_names.json").exists() else "class_names.json"]
        return 200, len(body), body

    with hub(answer) as url:
        env = {"HF_ENDPOINT": url, "OFFRAMP_CACHE": tmp_path}
        job, hit = Job(killer, folder, ["info", "--model=mobilenet_v2"], env=env), set()
        assert job.after == whole
        # How the bytes arrive varies, so the last steps of one run may not exist in another.
        job.steps = job.steps[: len(job.steps) // 2]
        for name in job.kills(seed=5, each=2):
            hit.add(name)
            job.assert_old_or_new()
        assert "model" in hit
        job.assert_finishes()
        assert contents(job.folder) == whole
