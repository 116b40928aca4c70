"""Cameras, servers and slow links on this machine, for the tests and the benchmarks."""

import asyncio
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PROGRAM = Path(sys.executable).parent / "offramp"
PASSWORD = "s3c@r/e#t"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def megabytes(pid: int, field: str = "VmRSS") -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


class Restartable:
    """A process that comes back on the same port."""

    port = 0
    process: subprocess.Popen[str]

    def start(self) -> None:
        raise NotImplementedError

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def __enter__(self) -> Any:
        self.start()
        return self

    def __exit__(self, *failure: object) -> None:
        if self.process.returncode is None:
            self.kill()


class RtspCameras(Restartable):
    def __init__(self, videos: Sequence[Path]) -> None:
        self.videos = videos

    def start(self) -> None:
        words = [
            "/usr/bin/python3",
            Path(__file__).with_name("rtsp_server.py"),
            str(self.port),
            PASSWORD,
            *self.videos,
        ]
        self.process = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        self.port = int(self.process.stdout.readline())

    def url(self, number: int = 0, password: str = PASSWORD) -> str:
        return f"rtsp://admin:{password}@127.0.0.1:{self.port}/{number}"


class Serving(Restartable):
    def __init__(self, *words: object) -> None:
        self.words = list(map(str, words))

    def start(self) -> None:
        words = [PROGRAM, "serve", f"--port={self.port}", *self.words]
        self.process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True)
        greeting = self.process.stderr.readline()
        assert greeting.startswith("Serving"), greeting
        self.url = greeting.split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])


class SlowLink:
    """A relay on loopback that holds every answer back by `delay` seconds, and counts what is sent."""

    def __init__(self, port: int) -> None:
        self.target, self.delay, self.bytes_sent = port, 0.0, 0
        self.held = self.most_at_once = 0
        self.loop = asyncio.new_event_loop()
        self.server = self.loop.run_until_complete(asyncio.start_server(self.relay, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.server.sockets[0].getsockname()[1]}"
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    async def relay(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self.target)

        async def forward() -> None:
            while data := await from_client.read(1 << 16):
                self.bytes_sent += len(data)
                to_server.write(data)
            to_server.close()

        async def back() -> None:
            while data := await from_server.read(1 << 16):
                self.held += 1
                self.most_at_once = max(self.most_at_once, self.held)
                await asyncio.sleep(self.delay)
                self.held -= 1
                to_client.write(data)
            to_client.close()

        await asyncio.gather(forward(), back(), return_exceptions=True)
