import contextlib
import functools
import http.server
import itertools
import json
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from loopback import RtspCameras, free_port
from prometheus_client.parser import text_string_to_metric_families
from support import CLIP, PROGRAM, error_of, ffmpeg, output_of, records, run

import offramp

SMALL = ["--size=64"]


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """A minute of people walking, and one of a still scene, at 10 frames/s."""
    folder = tmp_path_factory.mktemp("footage")
    coding = ["-t", 60, "-preset", "ultrafast", "-g", 10]
    ffmpeg("-i", CLIP, "-vf", "scale=320:240", *coding, folder / "busy.mp4")
    ffmpeg("-i", CLIP, "-vf", "scale=320:240,loop=-1:1", *coding, folder / "still.mp4")
    return [folder / "busy.mp4", folder / "still.mp4"]


@pytest.fixture
def cameras(footage):
    with RtspCameras(footage) as server:
        yield server


def one_box(frame):
    return [[20, 20, 60, 100, 0.95, 0]]


def test_rtsp_gives_the_files_frames_and_hides_the_password(cameras, footage):
    done = run("detect", cameras.url(), "--frames=15", "--size=160", "--classes=person")
    live = records(done.stdout)
    assert done.returncode == 0
    assert "s3c" not in done.stdout + done.stderr
    assert {record["source"] for record in live} == {f"rtsp://127.0.0.1:{cameras.port}/0"}
    assert live[-1]["frame"] == 14
    assert len(live) + sum(record.get("dropped", 0) for record in live) == 15
    np.testing.assert_allclose(
        np.diff([r["time"] for r in live]), 0.1 * np.diff([r["frame"] for r in live]), atol=0.01
    )
    seen = []
    list(offramp.Gate(lambda frame: seen.append(frame) or []).run(cameras.url(), frames=1))
    list(offramp.Gate(lambda frame: seen.append(frame) or []).run(footage[0], frames=1))
    np.testing.assert_array_equal(*seen)


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://admin:hunter2@127.0.0.1:{}/a",
        "RTSP://admin:hu/nter2?@127.0.0.1:{}/a",
        "http://127.0.0.1:{}/video.cgi?user=admin&pwd=hunter2&channel=1",
        "rtsp://127.0.0.1:{}/user=admin_password=hunter2_channel=1",
        "rtsp:/admin:hunter2@127.0.0.1:{}/a",
        "http://127.0.0.1:{}/video.cgi?loginpas=hu@nter2",
        "rtmp://admin:hunter2@127.0.0.1:{}/a",
    ],
)
def test_no_error_shows_a_password(url, tmp_path):
    url = url.format(free_port())
    for words in (["detect", url, *SMALL], ["info", url], ["compare", url], ["classify", url]):
        assert "nter2" not in error_of(*words)


def test_a_wrong_password_is_an_error(cameras):
    assert "refuses this user name and password" in error_of("detect", cameras.url(password="wrong"), *SMALL)
    with pytest.raises(offramp.InputError, match="refuses this user name"):
        next(offramp.Gate(one_box).run(cameras.url(password="wrong")))


@pytest.mark.parametrize("trouble", ["killed", "frozen"])
def test_a_source_that_drops_comes_back_afresh_and_the_gap_is_reported(cameras, trouble):
    results = offramp.Gate(one_box).run(cameras.url(1))
    before = list(itertools.islice(results, 5))
    if trouble == "killed":
        cameras.kill()
        threading.Timer(1, cameras.start).start()
    else:
        cameras.process.send_signal(signal.SIGSTOP)
        threading.Timer(6, cameras.process.send_signal, [signal.SIGCONT]).start()
    with pytest.warns(RuntimeWarning) as heard:
        back = next(result for result in results if result.gap > 0)
    assert "reconnecting" in str(heard[0].message)
    assert "is back after a gap" in str(heard[-1].message)
    assert not any("s3c" in str(warning.message) for warning in heard)
    assert back.gap > 0.9
    assert (back.exit, back.left, back.entered) == ("full", [1], [2])
    assert back.frame > before[-1].frame
    assert back.time > before[-1].time + 0.9


def test_a_camera_that_is_down_at_first_harms_no_other(cameras, footage):
    late = RtspCameras(footage)
    late.port = free_port()
    with offramp.Gate(one_box).watch([cameras.url(1), late.url(1)]) as watch:
        with pytest.warns(RuntimeWarning, match="trying again"):
            assert {source for source, _ in itertools.islice(watch, 5)} == {watch.stats[0].source}
        with late:
            assert next(result for source, result in watch if source == watch.stats[1].source).frame == 0


def test_a_source_faster_than_the_machine_drops_frames_and_counts_them(cameras):
    results = []
    for result in offramp.Gate(one_box).run(cameras.url(), frames=50):
        results.append(result)
        time.sleep(0.3)
    assert len(results) < 35
    assert len(results) + sum(result.dropped for result in results) == 50
    assert max(result.lag for result in results) < 5  # Queued without dropping, the last would wait 10 s.


def test_the_stale_stream_gets_the_detector_first_and_none_starves(cameras):
    running = threading.Lock()

    def slow_detector(frame):
        assert running.acquire(blocking=False)
        time.sleep(0.2)
        running.release()
        return [[x, y, x + 30, y + 60, 0.95, 0] for x, y in np.random.default_rng().integers(0, 170, (3, 2))]

    def detector(frame):
        boxes = slow_detector(frame)
        return one_box(frame) if np.abs(frame[::8, ::8].astype(int) - still).mean() < 1 else boxes

    first = []
    next(offramp.Gate(lambda frame: first.append(frame) or []).run(cameras.videos[1]))
    still = first[0][::8, ::8]
    watch = offramp.Gate(detector, max_age=3).watch(
        [cameras.url(0), cameras.url(0), cameras.url(1)], frames=80
    )
    results = list(watch)
    busy, other, quiet = (camera.detection.exits for camera in watch.stats)
    assert len({source for source, _ in results}) == 3
    assert min(busy["full"], other["full"]) > 1.5 * quiet["full"]
    assert quiet["full"] >= 3
    assert busy["deferred"] > 0
    for camera in watch.stats:
        own = [result for source, result in results if source == camera.source]
        for result in own:
            assert result.time - max(r.time for r in own if r.exit == "full" and r.time <= result.time) < 3


def test_recordings_watched_together_get_the_results_that_they_get_alone(detr, footage):
    detector = offramp.VideoDetector(detr, size=96, lookahead=0)
    together = list(detector.watch(footage, frames=12))
    for video in footage:
        alone = [result.to_json() for result in detector.run(video, frames=12)]
        assert [result.to_json() for source, result in together if source == str(video)] == alone


@contextlib.contextmanager
def web_server(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_http_camera_sends_motion_jpeg(footage):
    jpeg = ffmpeg("-i", footage[0], "-frames:v", 1, "-f", "mjpeg", "-")

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                while True:
                    self.wfile.write(
                        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
                        % (len(jpeg), jpeg)
                    )
                    time.sleep(0.2)

    with web_server(Camera) as url:
        results = list(offramp.Gate(one_box).run(url + "/video", frames=16))
    assert [result.frame for result in results] == list(range(16))
    assert results[0].size == (320, 240)
    # It has no clock of its own, and FFmpeg would assume 25 frames/s.
    assert results[-1].time - results[-6].time == pytest.approx(1, abs=0.3)


def test_a_recording_behind_http_loses_no_frame_and_ends(footage, tmp_path):
    ffmpeg("-i", footage[0], "-t", 8, "-c", "copy", "-movflags", "faststart", tmp_path / "clip.mp4")
    with web_server(functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)) as url:
        results = list(offramp.Gate(one_box).run(url + "/clip.mp4"))
    assert [result.frame for result in results] == list(range(80))
    assert results[0].lag is None


def test_a_v4l2_camera(tmp_path):
    driver = tmp_path / "driver.so"
    subprocess.run(
        ["cc", "-shared", "-fPIC", Path(__file__).with_name("fake_v4l2.c"), "-o", driver], check=True
    )
    results = output_of("detect", "/dev/zero", "--frames=8", *SMALL, env={"LD_PRELOAD": driver})
    assert results[-1]["frame"] == 7
    assert "lag" in results[0]
    assert "not a V4L2 camera" in error_of("detect", "/dev/zero", *SMALL)
    assert "No such file" in error_of("detect", "/dev/video63", *SMALL)


def test_metrics_and_sigterm(cameras, tmp_path):
    port, output = free_port(), tmp_path / "out.jsonl"
    words = [
        PROGRAM,
        "detect",
        cameras.url(0),
        cameras.url(1),
        *SMALL,
        f"--metrics={port}",
        "-o",
        output,
        "-o",
        "-",
    ]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        sources = set()
        while len(sources) < 2:
            sources.add(json.loads(process.stdout.readline())["source"])
        page = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read().decode()
        process.terminate()
        _, summary = process.communicate(timeout=10)
    assert process.returncode == 0
    assert {record["source"] for record in records(output.read_text())} == sources
    assert summary.count("dropped") == 2
    samples = [sample for family in text_string_to_metric_families(page) for sample in family.samples]
    assert {s.labels["source"] for s in samples if s.name == "offramp_connected" and s.value == 1} == sources
    assert sum(s.value for s in samples if s.name == "offramp_frames_total") >= 2
    assert "s3c" not in page


def test_limits(footage):
    assert "number of sources is 65" in error_of(
        "detect", *[footage[0]] * 65, f"--metrics={free_port()}", *SMALL
    )
    assert "needs a token" in error_of("detect", footage[0], f"--metrics=0.0.0.0:{free_port()}", *SMALL)
    assert "expected PORT" in error_of("detect", footage[0], "--metrics=soon", *SMALL)


def test_python_may_end_while_cameras_are_open(cameras):
    code = (
        f"import offramp; run = offramp.Gate(lambda frame: [], max_age=0.1).run({cameras.url()!r}); next(run)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, timeout=30)


def test_a_detectors_error_reaches_the_caller(cameras):
    with pytest.raises(ZeroDivisionError):
        next(offramp.Gate(lambda frame: 1 / 0).run(cameras.url()))
