"""Has kafka-python read its sockets in large pieces.

It asks for 4 KB at a time, and has no setting for that. Each piece is a system call, and a wait for the interpreter.
"""

from functools import cache
from types import SimpleNamespace
from typing import Any

from kafka.net import KafkaTCPTransport

PIECE_BYTES = 1 << 20


@cache
def read_in_large_pieces() -> None:
    """For every client in the process. TLS comes in small records whatever is asked for, so that stays as it is."""
    receive = KafkaTCPTransport._sock_recv

    def receive_more(transport: Any) -> Any:
        return receive(SimpleNamespace(_sock=SimpleNamespace(recv=lambda _: transport._sock.recv(PIECE_BYTES))))

    KafkaTCPTransport._sock_recv = receive_more
