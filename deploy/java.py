"""Fetches jars with Maven, and runs Java servers from them."""

import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

HERE = Path(__file__).parent
LOCAL = HERE.parent / ".local"
START_SECONDS = 120


def jars(service: str) -> list[Path]:
    for tool in "java", "mvn":
        if not shutil.which(tool):
            raise SystemExit(f"error: {tool} is not on PATH; a local {service} needs Java 17 or later and Maven")
    pom = HERE / service / "pom.xml"
    # Beam uploads its whole classpath with each job, which takes 20 s, but for what lies in a folder of this name.
    # The local cluster has the jars already.
    folder = LOCAL / "jars/gradle/wrapper" / f"{service}-{sha256(pom.read_bytes()).hexdigest()[:8]}"
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        fetch = ["mvn", "-q", "-B", "-f", str(pom), "dependency:copy-dependencies", f"-DoutputDirectory={draft}"]
        subprocess.run(fetch, check=True)
        draft.rename(folder)
    return sorted(folder.glob("*.jar"))


def java(service: str, main: str, *arguments: str, options: Sequence[str] = ()) -> list[str]:
    classpath = f"{jars(service)[0].parent}/*"
    return ["java", "-Djava.net.preferIPv4Stack=true", *options, "-cp", classpath, main, *arguments]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """A process with a log file, which can be killed and started again."""

    def __init__(self, command: list[str], log: Path, ready: Callable[[], bool]) -> None:
        self._command, self.log, self._ready = command, log, ready
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=0
            )
        try:
            deadline = time.monotonic() + START_SECONDS
            while not self._ready():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"error: a server did not start; {self.log} ends:\n{self.log.read_text()[-2000:]}")
                time.sleep(0.2)
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        self.process.terminate()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.kill()
