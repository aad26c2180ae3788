"""A Flink cluster and a Kafka broker, with a shell or a command beside them: `make flink`.

Beam's job server and worker ports listen on every interface and ask for no password. So all of it runs in a network
namespace that has only loopback.
"""

import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from conro.store.files.locations import put
from deploy.java import Server, jars, java
from deploy.local_kafka import start_kafka

REST_PORT, KAFKA_PORT, SLOTS = 8081, 9092, 2
_OPENED = "java.lang java.net java.io java.nio sun.nio.ch java.lang.reflect java.text java.time java.util "
_OPENED += "java.util.concurrent java.util.concurrent.atomic java.util.concurrent.locks"
_JVM = ["-XX:TieredStopAtLevel=1", *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED.split())]


def flink_api(path: str, method: str = "GET", body: object = None) -> Any:
    with closing(HTTPConnection("127.0.0.1", REST_PORT, timeout=30)) as connection:
        connection.request(method, path, None if body is None else json.dumps(body))
        return json.load(connection.getresponse())


def _slots() -> int:
    try:
        return flink_api("/overview").get("slots-total", -1)
    except OSError:
        return -1


def start_flink(folder: Path, stack: ExitStack) -> Server:
    """Gives the worker."""
    memory = {  # Flink's own scripts would work these out
        "task.heap.size": "1536m",
        "task.off-heap.size": "256m",
        "framework.heap.size": "128m",
        "framework.off-heap.size": "128m",
        "network.min": "128m",
        "network.max": "128m",
        "managed.size": "512m",
        "jvm-metaspace.size": "256m",
        "jvm-overhead.min": "192m",
        "jvm-overhead.max": "192m",
    }
    settings = {
        **dict.fromkeys(["jobmanager.rpc.address", "jobmanager.bind-host", "taskmanager.host"], "127.0.0.1"),
        **dict.fromkeys(["taskmanager.bind-host", "rest.address", "rest.bind-address"], "127.0.0.1"),
        **{f"taskmanager.memory.{name}": size for name, size in memory.items()},
        "rest.port": REST_PORT,
        "taskmanager.cpu.cores": SLOTS,
        "taskmanager.numberOfTaskSlots": SLOTS,
        "io.tmp.dirs": folder,
        "web.tmpdir": folder,
        "state.checkpoints.dir": (folder / "checkpoints").as_uri(),
        "state.savepoints.dir": (folder / "savepoints").as_uri(),
        "heartbeat.interval": 2000,
        "heartbeat.timeout": 30000,
        "restart-strategy.type": "fixed-delay",
        "restart-strategy.fixed-delay.attempts": 10,
    }
    (folder / "config.yaml").write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))

    def start(main: str, heap: str, slots: int) -> Server:
        command = java("flink", f"org.apache.flink.runtime.{main}", "--configDir", str(folder), options=[heap, *_JVM])
        server = Server(command, folder / f"{main.split('.')[-1]}.log", lambda: _slots() >= slots)
        return stack.enter_context(closing(server))

    start("entrypoint.StandaloneSessionClusterEntrypoint", "-Xmx1g", 0)
    return start("taskexecutor.TaskManagerRunner", "-Xmx2g", SLOTS)


def beam_options(folder: Path) -> list[str]:
    """Those that send a job to this cluster. Its job server is a jar of nothing but a manifest."""
    lines = [
        "Manifest-Version: 1.0",
        "Main-Class: org.apache.beam.runners.flink.FlinkJobServerDriver",
        "Add-Opens: " + " ".join(f"java.base/{package}" for package in _OPENED.split()),
        "Class-Path: " + " ".join(jar.as_uri() for jar in jars("flink")),
    ]
    folded = ("\r\n ".join(line[k : k + 70] for k in range(0, len(line), 70)) for line in lines)
    with zipfile.ZipFile(jar := folder / "job-server.jar", "w") as file:
        file.writestr("META-INF/MANIFEST.MF", "\r\n".join(folded) + "\r\n")
    return [
        "--runner=FlinkRunner",
        f"--flink_master=127.0.0.1:{REST_PORT}",
        f"--flink_job_server_jar={jar}",
        "--job_server_jvm_property=-XX:TieredStopAtLevel=1",  # it lives for seconds of work
        "--environment_type=LOOPBACK",
        f"--parallelism={SLOTS}",
    ]


def main() -> int:
    if [name for _, name in socket.if_nameindex()] != ["lo"] and "CONRO_IN_NAMESPACE" not in os.environ:
        jars("flink"), jars("kafka")  # while there is still a network
        inside = ["unshare", "--map-root-user", "--net", sys.executable, "-m", "deploy.local_flink", *sys.argv[1:]]
        os.execvpe(inside[0], inside, os.environ | {"CONRO_IN_NAMESPACE": "1"})
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True, env={"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"})
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="conro-flink-")))
        stack.enter_context(closing(start_kafka(folder / "kafka", KAFKA_PORT)))
        worker = start_flink(folder, stack)
        added = {
            "CONRO_BROKERS": f"127.0.0.1:{KAFKA_PORT}",
            "FLINK_OPTIONS": shlex.join(beam_options(folder)),
            "FLINK_FOLDER": str(folder),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        print(f"Flink and Kafka are up, for this shell alone, with their logs in {folder}.", file=sys.stderr)
        if not sys.argv[1:]:
            print("Try: conro stream --workdir W -- $FLINK_OPTIONS\n`exit` stops them.", file=sys.stderr)
        command = subprocess.Popen(sys.argv[1:] or [os.environ.get("SHELL", "sh")], env=os.environ | added)
        stack.callback(command.kill)
        signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is for the command
        while command.poll() is None:
            if worker.process.poll() is not None:  # as a cluster's manager would
                worker.start()
            put(folder / "worker.pid", str(worker.process.pid).encode())
            time.sleep(0.5)
        return command.returncode


if __name__ == "__main__":
    sys.exit(main())
