import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image
from support import output_of, records

# Before Ray is imported: the test's nodes stay on loopback, and report to nobody.
os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
from ray.cluster_utils import Cluster

import offramp
from offramp import cluster


@pytest.fixture(scope="module")
def two_nodes():
    memory = {"num_cpus": 1, "object_store_memory": 100 << 20}
    nodes = Cluster(initialize_head=True, head_node_args={**memory, "include_dashboard": False})
    nodes.add_node(**memory)
    yield nodes.address
    nodes.shutdown()


def busy_workers():
    return subprocess.run(["pgrep", "-f", "^ray::_detect"], capture_output=True, text=True).stdout.split()


def test_a_worker_killed_in_mid_job_changes_nothing_and_a_rerun_skips_what_is_finished(
    two_nodes, walkers, tmp_path
):
    videos = [tmp_path / "in" / f"{number}.mp4" for number in range(4)]
    videos[0].parent.mkdir()
    for video in videos:
        shutil.copy(walkers, video)
    options = {"address": two_nodes, "size": 160, "classes": ["person"]}
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(cluster.detect, tmp_path / "in", tmp_path / "out", **options)
        while len(workers := busy_workers()) < 2:  # Each node has one core, so both are at work.
            assert not job.done(), job.result()
            time.sleep(0.02)
        os.kill(int(workers[0]), signal.SIGKILL)
        report = job.result()
    undisturbed = output_of("detect", *videos, "--size=160", "--classes=person")
    assert (report.tasks_run, report.errors) == (4, [])
    assert records(report.results.read_text()) == undisturbed

    videos[1].write_bytes(b"not a video")
    report = cluster.detect(videos, tmp_path / "out", **options)
    assert (report.tasks_run, report.tasks_skipped, len(report.errors)) == (1, 3, 1)
    assert records(report.results.read_text()) == [r for r in undisturbed if r["source"] != str(videos[1])]


def test_pictures_from_the_shell_on_a_cluster_of_its_own(walker_frames, tmp_path):
    (tmp_path / "in/deeper").mkdir(parents=True)
    for number, frame in enumerate(walker_frames):
        Image.fromarray(frame).save(tmp_path / f"in/deeper/{number}.jpg")
    words = [sys.executable, "-m", "offramp.cluster", "classify", "in", "-o", "out", "--exit=off"]
    for summary in (", 0 skipped", "0 tasks run"):
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
        assert summary in done.stderr
        assert records((tmp_path / "out/results.jsonl").read_text()) == output_of(
            "classify", tmp_path / "in", "--exit=off"
        )


def test_a_mistake_fails_before_any_task(walkers, tmp_path):
    with pytest.raises(offramp.InputError, match="no class 'persn'"):
        cluster.detect(walkers, tmp_path, classes=["persn"])


def test_runs_an_exported_detector(tiny_yolo, walkers, tmp_path):
    words = [sys.executable, "-m", "offramp.cluster", "detect", walkers, "-o", tmp_path]
    subprocess.run([*words, "--model", tiny_yolo.path], capture_output=True, check=True)
    (written,) = tmp_path.glob("*.jsonl")
    expected = output_of("detect", walkers, "--model", tiny_yolo.path)
    assert [len(r["detections"]) for r in records(written.read_text())] == [
        len(r["detections"]) for r in expected
    ]
    assert expected[0]["detections"]
