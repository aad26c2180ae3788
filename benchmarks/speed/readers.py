"""Times the reading of each vendor's log, from a sample whose records are repeated."""

from itertools import cycle, islice

from benchmarks.speed.bench import Bench
from benchmarks.timing import CONRO, timed

SIZES = (1000, 200_000)
#: These files have one record on each line, and no header.
_ENDINGS = (".jsonl", ".log", ".xml")
#: A mail trace is read only where some domain is the organisation's.
_ANY_MAIL_DOMAIN = 'CONRO_MAIL_DOMAINS=["contoso.com"]'


def readers(bench: Bench) -> None:
    if not bench.samples:
        print("the readers need --samples")
        return
    print(f"conro check, on {' and '.join(f'{bench.sized(size):,}' for size in SIZES)} records")
    for sample in sorted(path for path in bench.samples.rglob("*") if path.suffix in _ENDINGS):
        lines = [line + b"\n" for line in sample.read_bytes().splitlines()]
        repeated = bench.folder / sample.name
        seconds = []
        for size in SIZES:
            repeated.write_bytes(b"".join(islice(cycle(lines), bench.sized(size))))
            seconds.append(timed(["env", _ANY_MAIL_DOMAIN, *CONRO, "check", repeated])[0])
        times = " and ".join(f"{one:.1f}" for one in seconds)
        print(f"  {sample.relative_to(bench.samples)}: {times} s, {repeated.stat().st_size / 1e6:.0f} MB", flush=True)
        repeated.unlink()
