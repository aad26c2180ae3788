"""A single-node Apache Kafka (KRaft) on loopback: `make kafka`."""

import argparse
import base64
import signal
import subprocess
import uuid
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from deploy.java import LOCAL, Server, free_port, java, listening

_JVM = ["-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


def start_kafka(folder: Path, port: int, settings: Mapping[str, object] | None = None) -> Server:
    if listening(port):
        raise SystemExit(f"error: something already listens on 127.0.0.1:{port}")
    controller, config, log = free_port(), folder / "server.properties", folder / "kafka.log"
    properties = {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@127.0.0.1:{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL",
        "log.dirs": folder / "data",
        "auto.create.topics.enable": "false",
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        **(settings or {}),
    }
    properties["advertised.listeners"] = properties["listeners"]
    properties["listeners"] = f"{properties['listeners']},CONTROLLER://127.0.0.1:{controller}"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    config.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    log.write_text("")
    if not (folder / "data/meta.properties").exists():
        cluster = base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        formatting = java("kafka", "kafka.tools.StorageTool", "format", "-t", cluster, "-c", str(config), options=_JVM)
        with log.open("ab") as out:
            subprocess.run(formatting, check=True, stdout=out, stderr=out)

    def started() -> bool:
        return "Kafka Server started" in log.read_text().rsplit("Starting controller", 1)[-1] and listening(port)

    return Server(java("kafka", "kafka.Kafka", str(config), options=_JVM), log, started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--folder", type=Path, default=LOCAL / "kafka", help="for its data and its log")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), closing(start_kafka(arguments.folder.absolute(), arguments.port)) as broker:
        print(
            f"Kafka is listening on 127.0.0.1:{arguments.port}, with its data in {arguments.folder}. Ctrl-C stops it.",
            flush=True,
        )
        broker.process.wait()
        raise SystemExit(f"error: Kafka stopped; see {broker.log}")


if __name__ == "__main__":
    main()
