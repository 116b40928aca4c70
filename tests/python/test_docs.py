"""Runs the examples in README.md and docs/, on small stand-ins for the files that they name.

An example runs unless NOT_RUN says why it cannot. Only CAMERAS, PORTS and SMALLER change it.
"""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
from loopback import free_port
from matplotlib import pyplot
from PIL import Image
from safetensors.torch import load_file
from support import PROGRAM, ROOT, ffmpeg, run

import offramp

# These commands only have their options checked. The reason is in the name of the test.
NOT_RUN = {
    r"^(make|cmake) ": "it builds what the tests are running in",
    r"\b(pip|apt|apt-get) ": "it installs packages",
    r"^build/": "it is a program for developers, which needs a GPU or a sanitized build",
    r"^python benchmarks/": "it trains for many minutes on a public data set",
    r"-o models/": "it remakes shipped exits from a public data set",
    r"^offramp train gate (?!.*--exits)": "it is slow, and each of its two halves runs from its own page",
    r"--address ": "it needs a cluster on other machines",
}
# A recording stands in for each camera, and ends as a camera would not. test_live.py has real streams.
CAMERAS = r"(rtsps?|https?)://(\S+@)?10\.0\.0\.\d+[^\s\"]*|/dev/video\d"
# Free ones are used instead.
PORTS = r"\b(8000|9464)\b"
# Added to a command that does not set them, to save time.
SMALLER = {
    r"^offramp (detect|compare|explain) ": {"--size": 64},
    r"^offramp train gate ": {
        "--size": 64,
        "--frames": 24,
        "--pairs": 40,
        "--epochs": 1,
        "--consecutive-frames": 12,
    },
}
UNKNOWN_OPTION = "--no-such-option"
ELSEWHERE = r"://|\b\d+\.\d+\.\d+\.\d+\b|/dev/(?!null)"


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def commands(self):
        lines = (re.sub(r"(^|\s)#.*", "", line) for line in self.text.replace("\\\n", " ").splitlines())
        return [" ".join(part.split()) for line in lines for part in line.split("&&") if part.strip()]


def read_examples():
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text()
        for block in re.finditer(r"^ *```(\w*)\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE):
            yield Example(
                str(page.relative_to(ROOT)), text.count("\n", 0, block.start(2)) + 1, *block.groups()
            )


EXAMPLES = list(read_examples())


def written_in(language):
    return [example for example in EXAMPLES if example.language == language]


def why_not_run(command):
    return next((reason for pattern, reason in NOT_RUN.items() if re.search(pattern, command)), None)


def on_this_machine(text, port):
    text = re.sub(PORTS, str(port), text)
    numbers = iter(range(1, 100))
    text = re.sub(CAMERAS, lambda _: f"camera{next(numbers)}.mp4", text)
    elsewhere = re.search(ELSEWHERE, text.replace(f"://127.0.0.1:{port}", ""))
    assert not elsewhere, "an example with an address or a device needs a stand-in, or NOT_RUN"
    return text


@pytest.fixture(scope="module")
def stand_ins(walkers, walker_frames, cached_models, tiny_yolo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    ffmpeg("-i", walkers, "-vf", "tpad=stop=30:stop_mode=clone", folder / "yard.mp4")
    ffmpeg("-i", walkers, "-vf", "hflip", folder / "door.mp4")
    ffmpeg("-i", walkers, "-frames:v", 3, folder / "camera1.mp4")
    for name in ("camera2.mp4", "camera3.mp4", "videos/gate.mp4"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(folder / "camera1.mp4", folder / name)
    pictures = {"cat.jpg": walker_frames[0], "photos/dog.jpg": walker_frames[11]}
    for number, frame in enumerate(walker_frames[:8]):
        pictures |= {f"pictures/up/{number}.jpg": frame, f"pictures/down/{number}.jpg": frame[::-1]}
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / name)
    shutil.copytree(folder / "pictures", folder / "labelled-pictures")
    for name in ("yard", "door"):  # So that training does not depend on what a tiny detector finds.
        (folder / f"{name}.boxes.txt").write_text(
            "".join(f"{n + 1},1,{9 * n},90,40,96,1\n" for n in range(12))
        )
    shutil.copy(tiny_yolo.path, folder / "yolo11n.onnx")
    offramp.Trace([[0.3, 0.9], [0.8, 0.85]]).write(folder / "trace.csv")
    weights = cached_models / offramp.EarlyExitModel.load("mobilenet_v2").name
    shutil.copytree(weights, folder / "my-classifier")
    torch.save(load_file(weights / "model.safetensors"), folder / "mine.pth")
    return folder


@pytest.fixture
def workplace(stand_ins, tmp_path, monkeypatch):
    """The current folder, with the stand-ins in it."""
    shutil.copytree(stand_ins, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}:{os.environ['PATH']}")
    return tmp_path


def test_every_block_is_in_a_language_that_is_tested():
    assert {example.language for example in EXAMPLES} - {"text"} == {"cmake", "cpp", "json", "python", "sh"}


@pytest.mark.parametrize("example", written_in("json"), ids=str)
def test_json(example):
    assert all(isinstance(json.loads(line), dict) for line in re.split(r"\n(?=\{)", example.text))


@pytest.mark.parametrize("page", dict.fromkeys(example.page for example in written_in("python")))
def test_python(page, workplace, walker_frames):
    """A page's examples follow on from each other."""
    pyplot.switch_backend("agg")
    names = {"offramp": offramp, "frame": walker_frames[0]}
    for example in written_in("python"):
        if example.page == page:
            code = "\n" * (example.line - 1) + on_this_machine(example.text, free_port())
            exec(compile(code, ROOT / page, "exec"), names)
    pyplot.close("all")
    assert not getattr(names.get("report"), "errors", None)


def runnable_blocks():
    """Each block's commands that can run. A block that only repeats others is left out."""
    seen = set()
    for example in written_in("sh"):
        commands = [command for command in example.commands() if not why_not_run(command)]
        if not seen.issuperset(commands):
            seen.update(commands)
            yield pytest.param(commands, id=str(example))


def smaller(command):
    for pattern, options in SMALLER.items():
        added = "".join(f"{name} {value} " for name, value in options.items() if name not in command.split())
        command = re.sub(pattern, rf"\g<0>{added}", command)
    return command


@contextlib.contextmanager
def serving(command):
    with subprocess.Popen(shlex.split(command), stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr.readline().startswith("Serving")
            yield
        finally:
            server.send_signal(signal.SIGTERM)
        assert server.wait() == 0


@pytest.mark.parametrize("commands", list(runnable_blocks()))
def test_shell(commands, workplace):
    port = free_port()
    with contextlib.ExitStack() as servers:
        for command in (smaller(on_this_machine(command, port)) for command in commands):
            if command.startswith("offramp serve"):
                servers.enter_context(serving(command))
                continue
            outputs = [Path(name) for name in re.findall(r" (?:-o|>) (\S+)", command)]
            for output in outputs:
                shutil.rmtree(output, ignore_errors=True)  # Another example's stand-in.
            done = subprocess.run(["bash", "-o", "pipefail", "-c", command], capture_output=True, text=True)
            assert done.returncode == 0, f"{command}\n{done.stderr}"
            assert outputs or done.stdout, command
            for output in outputs:
                assert list(output.iterdir()) if output.is_dir() else output.stat().st_size, command
            assert "--server" not in command or "warning" not in done.stderr


def check_offramp(words):
    """Unknown options are named last of all, once the others have parsed, and before anything runs."""
    done = run(*words[1:], UNKNOWN_OPTION)
    assert (done.returncode, done.stderr.split(": ")[-1]) == (2, f"{UNKNOWN_OPTION}; see --help\n")


def check_python(words):
    as_module = words[1] == "-m"
    assert as_module or "parse_args()" in Path(words[1]).read_text(), "it would run"
    done = subprocess.run([sys.executable, *words[1:], UNKNOWN_OPTION], capture_output=True, text=True)
    assert done.stderr.endswith(f"unrecognized arguments: {UNKNOWN_OPTION}\n"), done.stderr


def check_make(words):
    subprocess.run([*words, "--dry-run"], check=True, stdout=subprocess.DEVNULL)


def check_cmake(words):
    mode = words[1] if words[1] in ("--build", "--install") else "--help"
    usage = subprocess.run(["cmake", mode], capture_output=True, text=True)
    ours = "".join(path.read_text() for path in [ROOT / "CMakeLists.txt", *ROOT.glob("cmake/*.cmake")])
    for word in words:
        if word.startswith("-D"):
            assert word.startswith("-DCMAKE_") or word[2:].split("=")[0] in ours
        elif word.startswith("-"):
            assert f" {word} " in usage.stdout + usage.stderr


def check_pip(words):
    arguments = words[[Path(word).name for word in words].index("pip") + 1 :]
    subprocess.run([sys.executable, "-m", "pip", *arguments, "--help"], check=True, stdout=subprocess.DEVNULL)
    for extras in re.findall(r"(?:offramp|\.|\.whl)\[(.*?)\]", " ".join(arguments)):
        assert all(f"\n{extra} = " in (ROOT / "pyproject.toml").read_text() for extra in extras.split(","))


def check_apt(words):
    subprocess.run(
        [*(word for word in words if word != "sudo"), "--help"], check=True, stdout=subprocess.DEVNULL
    )


def check_tests(words):
    assert "\n  " in subprocess.check_output([*words, "--gtest_list_tests"], text=True), "it selects no test"


def check_fuzzer(words):
    tables = "".join(path.read_text() for path in ROOT.glob("tests/fuzz/*_targets.cpp"))
    assert all(f'{{"{target}",' in tables for target in words[1:2])


# The first whose name is among a command's words checks it.
CHECKS = {
    "pip": check_pip,
    "apt": check_apt,
    "apt-get": check_apt,
    "python": check_python,
    "offramp": check_offramp,
    "make": check_make,
    "cmake": check_cmake,
    "offramp_tests": check_tests,
    "offramp_fuzz": check_fuzzer,
}


@pytest.mark.parametrize(
    "command",
    [
        pytest.param(command, id=f"{example}, command {number}: {why_not_run(command)}")
        for example in written_in("sh")
        for number, command in enumerate(example.commands(), 1)
        if why_not_run(command)
    ],
)
def test_a_command_that_cannot_run_here_parses(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    words = shlex.split(command)
    check = next(CHECKS[name] for name in CHECKS if name in [Path(word).name for word in words])
    check(words)


def test_a_wrong_option_would_be_noticed():
    for words in (
        ["offramp", "detect", "a.mp4", "--sise", "3"],
        ["offramp", "detect", "a.mp4", "--size", "x"],
    ):
        with pytest.raises(AssertionError):
            check_offramp(words)


def test_no_example_reaches_another_machine():
    for text in ("rtsp://camera.example/main", "--host 0.0.0.0", "http://127.0.0.1:9000", "/dev/v4l/by-id/a"):
        with pytest.raises(AssertionError, match="needs a stand-in"):
            on_this_machine(text, 1234)


# What the C++ examples take as given.
CPP_SURROUNDINGS = """
#include <offramp/offramp.h>
#include <iostream>

const auto model = offramp::EarlyExitModel::load("detr_resnet50");
const std::vector<uint8_t> buffer(1280 * 720 * 3 / 2, 128);
const uint8_t* const pixels = buffer.data();
const double seconds = 0;
const std::vector<std::string> urls{"camera1.mp4", "camera2.mp4"};

std::vector<offramp::Detection> my_detections(const offramp::Picture&) {
  return {{{40, 60, 90, 200}, 0.95F}};
}

void show(const std::string& source, const offramp::FrameView&, const offramp::FrameResult& result) {
  std::cout << source << " has " << result.detections.size() << " people\\n";
}
"""


def test_cpp_with_the_cmake_example(workplace):
    examples = written_in("cpp")
    blocks = "".join(
        f'{{\n#line {example.line} "{example.page}"\n{example.text}}}\nstd::cout << "ran {example}\\n";\n'
        for example in examples
    )
    Path("app.cpp").write_text(on_this_machine(f"{CPP_SURROUNDINGS}int main() {{\n{blocks}}}\n", free_port()))
    project = "cmake_minimum_required(VERSION 4.4)\nproject(app CXX)\nadd_executable(app app.cpp)\n"
    Path("CMakeLists.txt").write_text(project + "".join(example.text for example in written_in("cmake")))
    subprocess.run(["cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={sys.prefix}"], check=True)
    subprocess.run(["cmake", "--build", "build"], check=True)
    shutil.copy("camera1.mp4", "yard.mp4")
    printed = subprocess.check_output(["build/app"], text=True).splitlines()
    assert [line for line in printed if line.startswith("ran")] == [f"ran {example}" for example in examples]
    assert {line.split()[0] for line in printed if line.endswith("people")} == {"camera1.mp4", "camera2.mp4"}
