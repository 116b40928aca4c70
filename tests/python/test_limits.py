"""Each limit of docs/formats.md, at its edge and just past it, in a process with capped memory and time."""

import contextlib
import http.client
import io
import json
import os
import pickle
import shutil
import socket
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import pytest
import torch
from PIL import Image
from support import PROGRAM, ffmpeg, hub, records

TINY = Path(__file__).parent / "stored/model-1"
KB, MB, GB = 1 << 10, 1 << 20, 1 << 30
SECONDS = 60
HEADER = "confidence_1,confidence_2\n"


def under_caps(memory):
    # Each thread's stack and heap count too, so their number must not depend on the machine.
    threads = ["OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1"]
    return ["env", *threads, "prlimit", f"--data={memory}", f"--cpu={SECONDS}", "--core=0"]


def capped(*words, memory=GB // 2, program=PROGRAM, env=()):
    return subprocess.run(
        [*under_caps(memory), program, *map(str, words)],
        capture_output=True,
        text=True,
        timeout=2 * SECONDS,
        env={**os.environ, **dict(env)},
    )


def accepted(*words, **options):
    done = capped(*words, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(*words, **options):
    done = capped(*words, **options)
    assert done.returncode == 1, done.stderr
    (line,) = done.stderr.splitlines()
    return line


def outcomes(code, **options):
    """The lines that `code` prints. In it, `attempt(call)` prints the call's result or Offramp's error."""
    start = """import numpy as np, offramp
def attempt(call):
    try:
        print(call())
    except offramp.Error as error:
        print(error)
"""
    return accepted("-c", start + code, program=sys.executable, **options).splitlines()


def classify(*paths):
    return "classify", *paths, "--model", TINY, "--threads=1"


def replay(path):
    return "replay", path, "--overhead=0.1", "--rounds=10"


@pytest.fixture
def scratch(tmp_path):
    """A folder that does not outlive the test, since the files are large."""
    yield tmp_path
    shutil.rmtree(tmp_path)


def black_png(path, width, height):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    pixels = zlib.compress(bytes((1 + (width + 7) // 8) * height), 1)
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", pixels) + chunk(b"IEND", b""))
    return path


def black_jpeg(width, height):
    file = io.BytesIO()
    Image.new("L", (width, height)).save(file, "jpeg")
    return file.getvalue()


def test_the_memory_cap_bites(tmp_path):
    (tmp_path / "a.jpg").write_bytes(black_jpeg(8, 8))
    os.truncate(tmp_path / "a.jpg", GB)
    assert "memory" in refusal(*classify(tmp_path / "a.jpg"))


def test_the_side_of_a_picture(tmp_path):
    for name, size in {
        "wide": (32768, 8),
        "tall": (8, 32768),
        "wider": (32769, 8),
        "taller": (8, 32769),
    }.items():
        black_png(tmp_path / f"{name}.png", *size)
        (tmp_path / f"{name}.jpg").write_bytes(black_jpeg(*size))
    done = capped(*classify(tmp_path))
    assert [Path(result["file"]).stem for result in records(done.stdout)] == ["tall", "tall", "wide", "wide"]
    assert done.stderr.count("expected 1 to 32768 pixels a side") == 4


def test_the_pixels_of_a_picture(tmp_path):
    jpeg = black_jpeg(16384, 16384)
    (tmp_path / "a.jpg").write_bytes(jpeg)
    black_png(tmp_path / "a.png", 16000, 16000)  # FFmpeg's own limit lies a little below 2^28.
    assert len(records(accepted(*classify(tmp_path), memory=GB))) == 2
    at = jpeg.index(b"\xff\xc0") + 5
    (tmp_path / "a.jpg").write_bytes(jpeg[:at] + struct.pack(">H", 16385) + jpeg[at + 2 :])
    assert "at most 268435456 in all" in refusal(*classify(tmp_path / "a.jpg"))
    assert "cannot read" in refusal(*classify(black_png(tmp_path / "a.png", 16384, 16385)))


def test_the_bytes_of_a_picture(scratch):
    (scratch / "a.jpg").write_bytes(black_jpeg(8, 8))
    os.truncate(scratch / "a.jpg", GB)
    assert records(accepted(*classify(scratch / "a.jpg"), memory=3 * GB // 2))
    os.truncate(scratch / "a.jpg", GB + 1)
    assert "larger than 1 GB" in refusal(*classify(scratch / "a.jpg"))


def test_the_size_of_a_frame(tmp_path):
    for width in (32768, 32770):
        picture = black_png(tmp_path / "a.png", width, 2)
        ffmpeg("-i", picture, "-c", "copy", tmp_path / f"{width}.mov")
    printed = outcomes(
        f"""
gate = offramp.Gate(lambda frame: [])
for width in (32768, 32770):
    attempt(lambda: next(gate.run(f"{tmp_path}/{{width}}.mov")).size)
for shape in ((2, 32768), (2, 32769), (16384, 16384), (16385, 16384)):
    attempt(lambda: gate(np.zeros(shape, np.uint8)).size)
""",
        memory=GB,
    )
    assert printed[0::2] == ["(32768, 2)", "(32768, 2)", "(16384, 16384)"]
    assert ["32768 pixels a side and at most 268435456" in line for line in printed[1::2]] == [True] * 3


def test_the_size_of_a_detectors_input(detr):
    printed = outcomes(
        """
model = offramp.EarlyExitModel.load("detr_resnet50", threads=1)
for size in (32, 31, 2160, 2161):
    attempt(lambda: offramp.VideoDetector(model, size=size) and size)
""",
        memory=GB,
    )
    assert printed[0::2] == ["32", "2160"]
    assert ["32 to 2160" in line for line in printed[1::2]] == [True] * 2


def test_the_lines_of_a_text_file(scratch):
    path = scratch / "trace.csv"
    path.write_text(HEADER + "0,1\n" * 4_999_999)
    assert outcomes(f"print(len(offramp.Trace.read('{path}')))", memory=GB) == ["4999999"]
    path.write_text(HEADER + "0,1\n" + "\n" * 4_999_999)
    assert "more than 5000000 lines" in refusal(*replay(path))


def test_the_bytes_of_a_text_file_and_of_a_line(scratch):
    path = scratch / "trace.csv"
    line = "0.5,0.5," + "a" * 4088
    path.write_text(f"{HEADER[:-1]},note\n{line}a\n")
    assert "line 2: it is longer than 4096 bytes" in refusal(*replay(path))
    with path.open("w") as file:
        file.write(f"{HEADER[:-1]},note\n")
        file.writelines(line + "\n" for _ in range(256 * MB // 4097 + 1))
    os.truncate(path, 256 * MB)
    assert accepted(*replay(path))
    os.truncate(path, 256 * MB + 1)
    assert "larger than 256 MB" in refusal(*replay(path))


def test_cells_that_are_not_needed_take_no_memory(scratch):
    (scratch / "trace.csv").write_text(HEADER[:-1] + ",a" * 2000 + "\n" + ("0,1" + ",b" * 2000 + "\n") * 4000)
    assert accepted(*replay(scratch / "trace.csv"))


def test_titles_exits_and_boxes(tmp_path):
    for titles in (999, 1000):
        (tmp_path / f"titles{titles}.csv").write_text("A title\n" * titles + HEADER + "0,1\n")
    for exits in (4, 5):
        names = [f"confidence_{n + 1}" for n in range(exits + 1)]
        (tmp_path / f"exits{exits}.csv").write_text(",".join(names) + "\n" + "1," * exits + "1\n")
    for boxes in (1000, 1001):
        (tmp_path / f"{boxes}.mp4").touch()
        (tmp_path / f"{boxes}.boxes.txt").write_text("1,1,1,1,5,5\n" * boxes)
    printed = outcomes(f"""
for name in ("titles999", "titles1000", "exits4", "exits5"):
    attempt(lambda: offramp.Trace.read(f"{tmp_path}/{{name}}.csv").confidence.shape)
for boxes in (1000, 1001):
    attempt(lambda: len(offramp.find_scenes(f"{tmp_path}/{{boxes}}.mp4")[0].read_truth()[0]))
for boxes in (1000, 1001):
    found = [[n % 40 * 10, n // 40 * 10, n % 40 * 10 + 8, n // 40 * 10 + 8, 0.9] for n in range(boxes)]
    gate = offramp.Gate(lambda frame: found, max_age=0.01)
    attempt(lambda: [len(gate(np.zeros((400, 400), np.uint8)).detections) for _ in range(2)])
""")
    assert printed[0::2] == ["(1, 2)", "(1, 5)", "1000", "[1000, 1000]"]
    causes = ["first 1000 rows", "up to confidence_5", "over 1000 boxes", "over 1000 boxes"]
    for line, cause in zip(printed[1::2], causes, strict=True):
        assert cause in line


def test_a_line_of_stored_answers(detr, tmp_path):
    picture = black_png(tmp_path / "a.png", 32, 32)
    for name, length in {"near": MB, "past": MB + 1}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.jsonl").write_text('{"frame": 0, "detections": []}'.ljust(length) + "\n")
    near, past = outcomes(
        f"""
model = offramp.EarlyExitModel.load("detr_resnet50", threads=1)
options = dict(methods="stride", size=32, threads=1)
for folder in ("{tmp_path}/near", "{tmp_path}/past"):
    attempt(lambda: offramp.compare(model, "{picture}", answers=folder, **options).frames)
""",
        memory=GB,
    )
    assert near == "1"
    assert "longer than 1048576 bytes" in past


def test_json_and_the_header_of_a_weight_file(scratch):
    weights = (TINY / "model.safetensors").read_bytes()
    (length,) = struct.unpack_from("<Q", weights)
    crowded = '{"a": [' + "{}," * (16 * MB // 3 - 4) + "{}]}"  # Nothing takes more memory a byte.
    configs = {
        "full": crowded.ljust(16 * MB),
        "fuller": crowded.ljust(16 * MB + 1),
        "deep": '{"a":' * 32 + "0" + "}" * 32,
        "deeper": '{"a":' * 33 + "0" + "}" * 33,
    }
    headers = {"header": 16 * MB, "longer header": 16 * MB + 1}
    for name in [*configs, *headers]:
        (scratch / name).mkdir()
        (scratch / name / "config.json").write_text(configs.get(name, "{}"))
        header = weights[8 : 8 + length].ljust(headers.get(name, length))
        (scratch / name / "model.safetensors").write_bytes(
            struct.pack("<Q", len(header)) + header + weights[8 + length :]
        )
    printed = outcomes(
        f"""
for name in {[*configs, *headers]}:
    attempt(lambda: offramp.EarlyExitModel.load(f"{scratch}/{{name}}", threads=1).labels)
""",
        memory=GB,
    )
    assert printed[0::2] == ["['0', '1', '2']"] * 3
    for line, cause in zip(printed[1::2], ["than 16 MB", "than 32 deep", "than 16 MB"], strict=True):
        assert cause in line


def test_a_checkpoint(tmp_path):

    for weights in (2**30 - 1, 2**30):
        shared = torch.zeros(2**20)
        tied = {str(start): shared[: weights - start] for start in range(0, weights, len(shared))}
        torch.save(tied, tmp_path / f"{weights}.pth")
    for steps in (2_000_000, 2_000_001):
        with zipfile.ZipFile(tmp_path / f"{steps}.pth", "w") as archive:
            archive.writestr("a/version", "3")
            archive.writestr(
                "a/data.pkl", pickle.PROTO + b"\2" + pickle.EMPTY_DICT * (steps - 1) + pickle.STOP
            )
    printed = outcomes(
        f"""
for name in (2**30 - 1, 2**30, 2_000_000, 2_000_001):
    attempt(lambda: offramp.EarlyExitModel.load(f"{tmp_path}/{{name}}.pth", threads=1))
""",
        memory=GB,
    )
    # Within the limits they are read, and found to be no network.
    causes = ["does not support", "a billion weights", "no state dict", "more than 2000000 objects"]
    for line, cause in zip(printed, causes, strict=True):
        assert cause in line


def test_the_length_that_a_download_declares(tmp_path):
    for length, cause in [(2 * GB, "remaining"), (2 * GB + 1, "file size")]:
        with hub(lambda name, length=length: (200, length, b"{}")) as url:
            env = {"HF_ENDPOINT": url, "OFFRAMP_CACHE": str(tmp_path)}
            assert cause in refusal("info", "--model=mobilenet_v2", env=env)


def test_the_pictures_to_train_on(scratch):
    picture = black_png(scratch / "0.png", 1, 1)
    for number in range(1, 30001):
        (scratch / f"{number}.png").hardlink_to(picture)
    printed = outcomes(f"""
import os, warnings
def stop(task, done, total):
    raise offramp.Error(total)
warnings.showwarning = lambda message, *_: print(message)
attempt(lambda: offramp.train_exits("{TINY}", "{scratch}", "{scratch}/out", threads=1, progress=stop))
os.remove("{picture}")
attempt(lambda: offramp.train_exits("{TINY}", "{scratch}", "{scratch}/out", threads=1, progress=stop))
""")
    assert printed == ["using a random 30000 of the 30001 pictures", "30000", "30000"]


def test_the_sources_at_once(walkers):
    near, past = outcomes(
        f"""
gate = offramp.Gate(lambda frame: [[20, 20, 60, 100, 0.95]])
for count in (64, 65):
    attempt(lambda: len(list(gate.watch(["{walkers}"] * count, frames=3))))
""",
        memory=2 * GB,
    )
    assert near == str(64 * 3)
    assert "number of sources is 65" in past


@pytest.fixture(scope="module")
def port():
    words = [*under_caps(GB), PROGRAM, "serve", "--model", TINY, "--port=0", "--threads=1"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stderr.readline().rsplit(":", 1)[1])
        finally:
            server.terminate()
        assert server.wait(SECONDS) == 0


def exchange(port, data):
    with socket.create_connection(("127.0.0.1", port), timeout=SECONDS) as connection:
        with contextlib.suppress(ConnectionError):  # It may answer before it has heard everything.
            connection.sendall(data)
        response = http.client.HTTPResponse(connection)
        response.begin()
        return response.status, response.read().decode()


def infer(port, name, datatype, shape, data, json_bytes=0, body_bytes=None, **fields):
    tensor = {
        "name": name,
        "datatype": datatype,
        "shape": shape,
        "parameters": {"binary_data_size": len(data)},
    }
    text = json.dumps({"inputs": [tensor], "outputs": [{"name": "label"}], **fields}).encode()
    text = text.ljust(body_bytes - len(data) if body_bytes else json_bytes)
    head = "POST /v2/models/offramp/infer HTTP/1.1\r\n"
    head += f"Content-Length: {len(text) + len(data)}\r\nInference-Header-Content-Length: {len(text)}\r\n\r\n"
    return exchange(port, head.encode() + text + data)


def pixels(port, count=1, side=2, **options):
    return infer(port, "pixels", "UINT8", [count, side, side, 3], bytes(count * side * side * 3), **options)


def jpeg(port, width, height):
    file = black_jpeg(width, height)
    return infer(port, "jpeg", "BYTES", [1], struct.pack("<I", len(file)) + file)


def headers(port, size):
    return exchange(port, b"GET /v2 HTTP/1.1\r\nA: ".ljust(size - 4, b"a") + b"\r\n\r\n")


REQUESTS = {
    "headers": (lambda port, over: headers(port, 16 * KB + 100 * over), 431, "header"),
    "body": (lambda port, over: pixels(port, side=3300, body_bytes=32 * MB + over), 413, "33554432 bytes"),
    "JSON": (lambda port, over: pixels(port, json_bytes=4 * MB + over), 400, "4 MB of JSON"),
    "fields": (lambda port, over: pixels(port, id="a" * (16 * KB - 100 + 100 * over)), 400, "16 kB"),
    "inputs": (lambda port, over: pixels(port, count=64 + over), 400, "batch size is 65"),
    "JPEG pixels": (lambda port, over: jpeg(port, 8192, 4096 + over), 400, "number of pixels"),
}


@pytest.mark.parametrize(("send", "status", "cause"), REQUESTS.values(), ids=REQUESTS)
def test_a_request(port, send, status, cause):
    past, near = send(port, 1), send(port, 0)
    assert past[0] == status
    assert cause in past[1]
    assert near[0] == 200, near[1]


def test_the_connections_to_a_server(port):
    def is_served(connection):
        with contextlib.suppress(ConnectionError):
            connection.request("GET", "/v2")
            return connection.getresponse().read() != b""
        return False

    with contextlib.ExitStack() as stack:
        connections = [
            stack.enter_context(
                contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=SECONDS))
            )
            for _ in range(513)
        ]
        assert all(map(is_served, connections[:512] * 2))
        assert is_served(connections[512])
        assert [is_served(connection) for connection in (connections[1], connections[0])] == [True, False]
