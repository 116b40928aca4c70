"""The server, as outside clients see it."""

import http.client
import json
import random
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tritonclient.http as triton
from loopback import Serving, megabytes
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from support import error_of, output_of
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import offramp

INFER = "/v2/models/mobilenet_v2/infer"


@pytest.fixture(scope="module")
def server():
    with Serving() as serving:
        yield serving


@pytest.fixture(scope="module")
def whole():
    return offramp.Classifier("mobilenet_v2", exit="off")


def infer(server, name, values, binary=True, **options):
    tensor = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        return client.infer("mobilenet_v2", [tensor.set_data_from_numpy(values, binary)], **options)


def request(server, method, path, body=None, headers=()):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)
    connection.request(method, path, body, dict(headers))
    response = connection.getresponse()
    return response.status, response.read().decode()


def raw_answer(server, data):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        connection.sendall(data)
        return connection.recv(4096)


def test_health_and_metadata(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        assert client.is_server_live()
        assert client.is_server_ready()
        assert client.is_model_ready("mobilenet_v2", "1")
        assert not client.is_model_ready("resnet50")
        assert client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
        outputs = client.get_model_metadata("mobilenet_v2")["outputs"]
    assert {"name": "logits", "datatype": "FP32", "shape": [-1, 1000]} in outputs


def test_every_form_of_input_gives_the_local_answer(server, whole, walker_frames, tmp_path):
    frames = walker_frames[:3]
    logits = np.concatenate([whole.model.exit_logits(frame)[-1:] for frame in frames])
    reply = infer(server, "pixels", frames, request_id="seven")
    np.testing.assert_allclose(reply.as_numpy("logits"), logits, atol=1e-4)
    assert reply.as_numpy("label")[0].decode() == whole(frames[0]).label
    assert reply.get_response()["id"] == "seven"
    normalised = whole.model.preprocess(frames[0]).contiguous().numpy()
    np.testing.assert_allclose(
        infer(server, "normalised", normalised).as_numpy("logits"), logits[:1], atol=1e-4
    )
    Image.fromarray(frames[0]).save(tmp_path / "a.jpg")
    reply = infer(server, "jpeg", np.array([(tmp_path / "a.jpg").read_bytes()], object))
    assert reply.as_numpy("confidence")[0] == pytest.approx(whole(tmp_path / "a.jpg").confidence, abs=1e-5)
    small = frames[:1, ::4, ::4].copy()
    reply = infer(
        server, "pixels", small, binary=False, outputs=[triton.InferRequestedOutput("class_id", False)]
    )
    assert reply.get_response()["outputs"] == [
        {"name": "class_id", "datatype": "INT64", "shape": [1], "data": [whole(small[0]).class_id]}
    ]


def test_64_clients_at_once_are_batched_and_each_gets_its_own_answer(server, whole, walker_frames):
    def counter(name):
        families = text_string_to_metric_families(request(server, "GET", "/metrics")[1])
        return next(family.samples[0].value for family in families if family.name == f"offramp_{name}")

    pictures = [walker_frames[0, 3 * n : 3 * n + 48, 5 * n : 5 * n + 48].copy() for n in range(64)]
    bodies = [
        json.dumps(
            {"inputs": [{"name": "pixels", "datatype": "UINT8", "shape": [1, 48, 48, 3], "data": p.tolist()}]}
        )
        for p in pictures
    ]
    batches = counter("batches")
    with ThreadPoolExecutor(64) as pool:
        replies = list(pool.map(lambda body: json.loads(request(server, "POST", INFER, body)[1]), bodies))
    confidences = [
        next(o["data"][0] for o in reply["outputs"] if o["name"] == "confidence") for reply in replies
    ]
    assert confidences == pytest.approx([result.confidence for result in whole.batch(pictures)], abs=1e-5)
    assert counter("batches") - batches < 64


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        ("pixels", np.zeros((1, 8, 8, 4), np.uint8), "must be UINT8"),
        ("pixels", np.zeros((65, 1, 1, 3), np.uint8), "batch size is 65"),
        ("pixels", np.zeros((1, 1, 40000, 3), np.uint8), "32768"),
        ("pixels", np.zeros((1, 8, 8, 3), np.float16), "FP16"),
        ("normalised", np.full((1, 3, 224, 224), np.nan, np.float32), "NaN"),
        ("jpeg", np.array([b"\xff\xd8\xff nonsense"], object), "damaged"),
        ("features", np.zeros((1, 14, 14, 64), np.uint8), "expected one input"),
    ],
)
def test_a_bad_input_is_refused_by_name(server, name, values, cause):
    with pytest.raises(InferenceServerException, match=cause):
        infer(server, name, values)


def test_a_small_jpeg_of_a_huge_picture_is_refused(server, tmp_path):
    Image.new("L", (8, 8)).save(tmp_path / "a.jpg", progressive=True)
    jpeg = (tmp_path / "a.jpg").read_bytes()
    at = jpeg.index(b"\xff\xc2") + 5
    with pytest.raises(InferenceServerException, match="number of pixels"):
        infer(
            server, "jpeg", np.array([jpeg[:at] + struct.pack(">HH", 16000, 16000) + jpeg[at + 4 :]], object)
        )


def test_other_weights_are_refused(server):
    with pytest.raises(InferenceServerException, match="fingerprints differ"):
        infer(server, "pixels", np.zeros((1, 8, 8, 3), np.uint8), parameters={"fingerprint": "0"})
    with pytest.raises(offramp.ModelError, match="fingerprints differ"):
        offramp.Classifier("mobilenet_v2-caltech101", server=server.url)


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"POST /v2 HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", 413),
        (b"POST /v2 HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffffff\r\n", 413),
        (b"GET /v2 HTTP/1.1\r\n" + b"A: b\r\n" * 9000, 431),
        (b"\x16\x03\x01\x02\x00 not HTTP\r\n\r\n", 400),
        (b"POST /v2 HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400),
        (b"POST /v2 HTTP/1.1\r\nContent-Encoding: gzip\r\nContent-Length: 1\r\n\r\n", 415),
        (b"GET /v2 HTTP/1.1\r\nOrigin: http://a.example\r\n\r\n", 403),
        (b"GET /nothing HTTP/1.1\r\n\r\n", 404),
        (b"POST /v2 HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n", 100),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_http_is_refused_from_its_headers(server, data, status):
    assert raw_answer(server, data).startswith(b"HTTP/1.1 %d" % status)


def test_no_damaged_request_is_the_servers_fault(server):
    tensor = {
        "name": "pixels",
        "datatype": "UINT8",
        "shape": [1, 2, 2, 3],
        "parameters": {"binary_data_size": 12},
    }
    oddities = [None, -1, 0, 2**70, 1e308, 0.5, "", "x", [], [[]], [-1] * 4, [2**31] * 4, {}, {"a": 1}, True]
    numbers = random.Random(0)
    statuses = set()
    for _ in range(400):
        message = json.loads(
            json.dumps(
                {"id": "a", "inputs": [tensor], "outputs": [{"name": "label"}], "parameters": {"timeout": 0}}
            )
        )
        holder = numbers.choice(
            [
                message,
                message["inputs"][0],
                message["inputs"][0]["parameters"],
                message["outputs"][0],
                message["parameters"],
            ]
        )
        holder[numbers.choice([*holder, "data", "parameters"])] = numbers.choice(oddities)
        text = json.dumps(message).encode()
        length = numbers.choice([len(text)] * 8 + [0, -1, 10**30, "x"])
        statuses.add(
            request(
                server, "POST", INFER, text + bytes(12), {"Inference-Header-Content-Length": str(length)}
            )[0]
        )
    assert statuses - {503} == {200, 400}
    assert request(server, "POST", INFER, "[" * 100000)[0] == 400
    assert request(server, "POST", INFER, json.dumps([{}] * 500000))[0] == 400


def test_stalled_and_greedy_clients_are_dropped_in_bounded_memory_and_harm_no_other(server):
    before = megabytes(server.process.pid)
    head = b"POST %s HTTP/1.1\r\nContent-Length: 30000000\r\n\r\n" % INFER.encode()
    stalled = [socket.create_connection(("127.0.0.1", server.port), timeout=20) for _ in range(600)]
    for connection in stalled[-400:-30]:
        connection.sendall(head[:20])
    for connection in stalled[-30:]:
        connection.sendall(head + bytes(20_000_000))
    assert infer(server, "pixels", np.zeros((1, 8, 8, 3), np.uint8)).as_numpy("class_id").shape == (1,)
    assert megabytes(server.process.pid) - before < 250  # They have sent 600 MB.
    trickle = socket.create_connection(("127.0.0.1", server.port))
    with pytest.raises(ConnectionError), trickle:  # noqa: PT012
        for letter in head:
            trickle.sendall(bytes([letter]))
            time.sleep(0.25)
    for connection in stalled:
        with connection:
            assert connection.recv(12) in (b"", b"HTTP/1.1 503")


def test_a_full_queue_refuses_and_sigterm_answers_what_it_took():
    body = json.dumps(
        {"inputs": [{"name": "pixels", "datatype": "UINT8", "shape": [32, 1, 1, 3], "data": [0] * 96}]}
    )
    with Serving("--queue=2", "--threads=1") as small, ThreadPoolExecutor(12) as pool:
        calls = [pool.submit(request, small, "POST", INFER, body) for _ in range(12)]
        while sum(call.done() for call in calls) < 7:
            time.sleep(0.01)
        time.sleep(0.1)
        small.process.terminate()
        assert {call.result()[0] for call in calls} == {200, 503}
        assert small.process.wait(20) == 0


def test_beyond_loopback_it_needs_a_token():
    assert "needs a token" in error_of("serve", "--host=0.0.0.0", "--port=0", env={"OFFRAMP_TOKEN": ""})
    assert "needs a classifier" in error_of("serve", "--model=detr_resnet50", "--port=0")


def test_token_and_tls(walker_frames, tmp_path):
    key, certificate, token, picture = (
        tmp_path / name for name in ("key.pem", "cert.pem", "token.txt", "a.jpg")
    )
    words = [
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run(
        ["openssl", "req", *words, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    token.write_bytes(b"\xef\xbb\xbfopen-sesame\r\n")
    Image.fromarray(walker_frames[0]).save(picture)
    with Serving("--token-file", token, "--certificate", certificate, "--key", key) as server:
        client = ["classify", picture, "--exit=off", "--server", server.url, "--deadline=20"]
        trusting = [*client, "--certificate", certificate]
        assert output_of(*trusting, env={"OFFRAMP_TOKEN": "open-sesame"})[0]["answered_by"] == "server"
        assert "token is missing or wrong" in error_of(*trusting, env={"OFFRAMP_TOKEN": "open-sesamo"})
        assert "certificate" in error_of(*client, "--token-file", token)
    with offramp.Server(port=0, token="open-sesame") as server:
        server_port = type("Address", (), {"port": int(server.url.rsplit(":", 1)[1])})
        paths = ["/v2/health/ready", "/v2", "/metrics", "/v2/health/../models/offramp"]
        assert [request(server_port, "GET", path)[0] for path in paths] == [200, 401, 401, 404]
