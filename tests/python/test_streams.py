"""Video as cameras, phones and failed copies leave it."""

import shutil
import socket
import subprocess
import time
import warnings

import numpy as np
import pytest
from PIL import Image
from support import CLIP, PROGRAM, ffmpeg, iou, output_of, records, run

import offramp

SURE = 0.99


@pytest.fixture(scope="module")
def detector(detr):
    return offramp.VideoDetector(detr, size=256, gate="off", classes="person", min_score=0.5)


@pytest.fixture(scope="module")
def plain(detector, walkers):
    result = next(detector.run(walkers))
    assert (result.confidence > SURE).sum() == 3
    return result


def assert_same_people(result, plain, size=(384, 256)):
    assert result.size == size
    overlap = iou(result.xyxy / np.tile(size, 2), plain.xyxy / np.tile(plain.size, 2))
    assert overlap.max(0)[plain.confidence > SURE].min() > 0.8
    assert overlap.max(1)[result.confidence > SURE].min() > 0.8


def test_skipped_frames_keep_their_numbers_and_times(walkers, tmp_path):
    still = tmp_path / "still.mp4"
    ffmpeg("-i", walkers, "-vf", "trim=end_frame=1,loop=59:1,setpts=N/10/TB", still)
    results = output_of("detect", still, "--size", 192, "--gate", "teem")
    assert [(r["frame"], r["time"]) for r in results] == [(n, pytest.approx(n / 10)) for n in range(60)]
    assert [r["frame"] for r in results if r["exit"] == "full"] == [0, 50], "reuse ends after five seconds"
    assert results[0]["detections"]
    assert all(r["detections"] == results[0]["detections"] for r in results[:50])


def test_frames_that_the_default_gate_skips_keep_their_numbers_and_times(walkers, tmp_path):
    still = tmp_path / "still.mkv"
    ffmpeg(
        "-i",
        walkers,
        "-vf",
        "trim=end_frame=1,loop=19:1,setpts=N*N/100/TB",
        "-fps_mode",
        "passthrough",
        "-enc_time_base",
        "1/100",
        still,
    )
    results = list(offramp.Gate(lambda frame: [[20, 20, 60, 100, 0.95]]).run(still))
    assert [(r.frame, r.time) for r in results] == [(n, pytest.approx(n * n / 100)) for n in range(20)]
    assert sum(r.exit == "full" for r in results) < 5
    assert all(len(r.detections) == 1 for r in results)


def test_times_come_from_the_container(detr, walkers, tmp_path):
    ffmpeg("-i", walkers, "-vf", "setpts=N*N/10/TB", "-fps_mode", "passthrough", tmp_path / "uneven.mkv")
    results = offramp.VideoDetector(detr, size=32).run(tmp_path / "uneven.mkv")
    assert [r.time for r in results] == pytest.approx([n * n / 10 for n in range(12)])


@pytest.mark.parametrize(
    ("stored", "angle"), [("transpose=1", 90), ("hflip,vflip", 180), ("transpose=2", 270)]
)
def test_rotated_video_is_analysed_upright(detector, plain, walkers, tmp_path, stored, angle):
    ffmpeg("-i", walkers, "-vf", stored, "-crf", 12, tmp_path / "sideways.mp4")
    ffmpeg(
        "-i",
        tmp_path / "sideways.mp4",
        "-c",
        "copy",
        "-metadata:s:v",
        f"rotate={angle}",
        tmp_path / "phone.mp4",
    )
    assert_same_people(next(detector.run(tmp_path / "phone.mp4")), plain)


@pytest.mark.parametrize(
    ("name", "options", "size"),
    [
        ("anamorphic.mp4", "-vf scale=288:256,setsar=4/3", (384, 256)),
        ("grey.mkv", "-pix_fmt gray -c:v ffv1", (384, 256)),
        ("grey.mp4", "-pix_fmt gray", (384, 256)),
        ("10-bit.mp4", "-pix_fmt yuv420p10le", (384, 256)),
        ("full-range.mp4", "-pix_fmt yuvj420p", (384, 256)),
        ("odd.mkv", "-vf scale=385:257,setsar=1 -pix_fmt yuv420p -c:v ffv1", (385, 257)),
        ("interlaced.mp4", "-vf interlace=lowpass=0 -flags +ildct+ilme", (384, 256)),
        ("rgb.mkv", "-pix_fmt bgr0 -c:v ffv1", (384, 256)),
        ("a: 100%d é.ts", "", (384, 256)),
    ],
)
def test_awkward_video_gives_the_plain_detections(detector, plain, walkers, tmp_path, name, options, size):
    ffmpeg("-i", walkers, *options.split(), "-crf", 12, tmp_path / name)
    result = next(detector.run(tmp_path / name))
    assert result.time == 0
    assert_same_people(result, plain, size)


@pytest.mark.parametrize(
    "options",
    [
        "-pix_fmt yuv420p",
        "-pix_fmt yuv422p10le",
        "-vf scale=out_range=full -color_range pc -pix_fmt yuv420p",
        "-vf scale=out_range=full -color_range pc -pix_fmt yuv444p10le",
        "-vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p",
        "-vf scale=out_color_matrix=bt2020 -colorspace bt2020nc -pix_fmt yuv420p10le",
    ],
)
def test_colours_survive_each_range_and_matrix(detr, tmp_path, options):
    colour = (200, 60, 40)
    Image.new("RGB", (64, 64), colour).save(tmp_path / "red.png")
    ffmpeg("-i", tmp_path / "red.png", *options.split(), "-c:v", "ffv1", tmp_path / "red.mkv")
    offramp.VideoDetector(detr, size=32, min_score=1).write(tmp_path / "red.mkv", tmp_path / "seen.mp4")
    seen = ffmpeg("-i", tmp_path / "seen.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    assert tuple(seen[:3]) == pytest.approx(colour, abs=5)


@pytest.mark.parametrize("gate", ["auto", "teem"])
def test_a_change_of_resolution_resets_the_reference(detr, walkers, plain, tmp_path, gate):
    parts = [
        ffmpeg(
            "-i", walkers, "-vf", f"trim=end_frame=1,loop=3:1,setpts=N/10/TB,scale={size}", "-f", "h264", "-"
        )
        for size in ("384:256", "576:384")
    ]
    (tmp_path / "joined.h264").write_bytes(b"".join(parts))
    detector = offramp.VideoDetector(detr, size=256, gate=gate, classes="person", min_score=0.5)
    results = list(detector.run(tmp_path / "joined.h264"))
    assert [r.exit == "full" for r in results] == [True, False, False, False] * 2
    assert [r.time for r in results] == pytest.approx([n / 10 for n in range(8)])
    assert_same_people(results[-1], plain, (576, 384))
    assert detector.write(tmp_path / "joined.h264", tmp_path / "out.mp4").frames == 8


def forty_frames(path):
    ffmpeg(
        "-i",
        CLIP,
        "-frames:v",
        40,
        "-vf",
        "scale=192:144",
        "-c:v",
        "libx264",
        "-g",
        10,
        "-movflags",
        "faststart",
        path,
    )
    return bytearray(path.read_bytes())


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi", "cut.ts"])
def test_a_cut_off_file_gives_what_it_has(tmp_path, name):
    whole = forty_frames(tmp_path / name)
    assert "warning" not in run("detect", tmp_path / name, "--size", 32).stderr
    (tmp_path / name).write_bytes(whole[: len(whole) * 6 // 10])
    done = run("detect", tmp_path / name, "--size", 32)
    assert done.returncode == 0
    assert 15 <= len(records(done.stdout)) <= 30
    assert "cut off" in done.stderr
    assert "frame " in done.stderr


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("offset", [0, 100])
def test_results_go_on_past_a_damaged_packet(tmp_path, threads, offset):
    path = tmp_path / "damaged.mp4"
    contents = forty_frames(path)
    listing = ["ffprobe", "-v", "error", "-show_entries", "packet=pos", "-of", "csv=p=0", path]
    start = int(subprocess.check_output(listing).split()[20]) + offset
    contents[start : start + 200] = np.random.default_rng(0).bytes(200)
    path.write_bytes(contents)
    done = run("detect", path, "--size", 32, "--threads", threads)
    assert done.returncode == 0
    assert records(done.stdout)[-1]["time"] == pytest.approx(3.9)
    assert "damaged" in done.stderr
    assert "(2.00 s)" in done.stderr


@pytest.mark.parametrize(
    ("name", "coding"),
    [
        ("reordered.mp4", ["-g", 12]),
        ("open.ts", ["-g", 12, "-x264-params", "open-gop=1"]),
        ("bare.h264", ["-g", 12]),
        ("camera.mkv", ["-g", 12, "-c:v", "libx265", "-x265-params", "log-level=none"]),
    ],
)
def test_frame_threads_lose_no_frame_and_no_report_of_damage(tmp_path, name, coding):
    path = tmp_path / name
    ffmpeg("-i", CLIP, "-frames:v", 40, "-vf", "scale=192:144", "-crf", 12, *coding, path)
    whole, random, reports = path.read_bytes(), np.random.default_rng(1), 0

    def read(threads):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results = offramp.VideoDetector(model, gate="off", size=32, threads=threads).run(path)
            return [(result.frame, result.time) for result in results], bool(caught)

    model = offramp.open_model("detr_resnet50")
    for start in random.integers(len(whole) // 4, len(whole) * 9 // 10, 6):
        path.write_bytes(whole[:start] + random.bytes(300) + whole[start + 300 :])
        (frames, reported), (threaded_frames, threaded_reported) = read(1), read(2)
        assert threaded_frames == frames
        assert threaded_reported == reported
        reports += reported
    assert reports > 0 or "libx265" in coding, "H.265 rarely notices"


def test_a_source_that_keeps_dropping_is_asked_ever_less_often():
    with socket.create_server(("127.0.0.1", 0)) as camera:
        camera.settimeout(30)
        words = [
            PROGRAM,
            "detect",
            f"rtsp://127.0.0.1:{camera.getsockname()[1]}/a",
            CLIP,
            "--size=32",
            "--frames=1",
        ]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                calls = []
                for _ in range(4):
                    with camera.accept()[0]:
                        calls.append(time.monotonic())
            finally:
                process.terminate()
    assert (np.diff(calls) >= [0.25, 0.5, 1]).all()


def test_two_cameras_share_a_model(detr, walker_frames):
    from concurrent.futures import ThreadPoolExecutor

    def watch(frames):
        return [
            (r.exit, r.detections) for r in offramp.VideoDetector(detr, size=128, min_score=0.3).run(frames)
        ]

    cameras = [walker_frames, walker_frames[::-1, :200, ::-1]]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(watch, cameras)) == [watch(frames) for frames in cameras]


def test_a_folder_is_read_in_natural_order_without_its_strays(walker_frames, tmp_path):
    names = [f"{n}.JPG" if n % 3 == 0 else f"{n}.jpg" for n in range(1, 12)]
    for name, frame in zip(names, walker_frames, strict=False):
        Image.fromarray(frame).save(tmp_path / name)
    for stray in ("Thumbs.db", ".DS_Store", "._1.jpg", "notes.txt"):
        (tmp_path / stray).write_bytes(b"\0\5\x16\7")
    done = run("detect", tmp_path, "--size", 32, "--fps", 5)
    assert "warning" not in done.stderr
    assert [(r["file"], r["time"]) for r in records(done.stdout)] == [
        (name, n / 5) for n, name in enumerate(names)
    ]


def test_an_unreadable_frame_costs_only_itself(detr, walker_frames, tmp_path):
    Image.fromarray(walker_frames[0]).save(tmp_path / "1.jpg")
    (tmp_path / "2.jpg").write_bytes((tmp_path / "1.jpg").read_bytes()[:3000])
    shutil.copy(tmp_path / "1.jpg", tmp_path / "3.png")
    with pytest.warns(RuntimeWarning, match=r"frame 1 .*2\.jpg"):
        assert [r.frame for r in offramp.VideoDetector(detr, size=32).run(tmp_path)] == [0, 2]


def test_limited_range_grey_is_stretched(detr, tmp_path):
    Image.new("L", (64, 64), 235).save(tmp_path / "white.png")
    ffmpeg(
        "-i",
        tmp_path / "white.png",
        "-vf",
        "setrange=tv",
        "-color_range",
        "tv",
        "-c:v",
        "ffv1",
        tmp_path / "white.mkv",
    )
    offramp.VideoDetector(detr, size=32, min_score=1).write(tmp_path / "white.mkv", tmp_path / "seen.mp4")
    assert ffmpeg("-i", tmp_path / "seen.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")[0] > 250
