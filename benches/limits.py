"""Time and peak memory of `compaction run` on extreme inputs: `limits.py BINARY LARGE_REQUEST`. Needs GNU time."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

Messages = list[dict[str, Any]]


def step(outputs: list[str]) -> Messages:
    function = {"name": "read", "arguments": "{}"}
    calls = [{"id": f"c{n}", "type": "function", "function": function} for n in range(len(outputs))]
    results = [{"role": "tool", "tool_call_id": f"c{n}", "content": text} for n, text in enumerate(outputs)]
    return [{"role": "assistant", "tool_calls": calls}, *results]


def old(outputs: list[str]) -> Messages:
    return [{"role": "user", "content": "Read it."}, *step(outputs), *step(["ok"])]


def main(binary: str, large: str) -> None:
    real = json.loads(Path(large).read_text(encoding="utf-8"))["messages"]
    roles = ["user", "assistant"]
    # Each takes a scale, so that a tenth of it can be timed too.
    inputs: dict[str, Callable[[int], Messages]] = {
        "the request, 10 times over": lambda k: real * k,
        "100,000 tiny messages": lambda k: [{"role": roles[n % 2], "content": f"ok {n}"} for n in range(10_000 * k)],
        "20 MB on one line": lambda k: old([" ".join(f"item_{n:07} is ok;" for n in range(100_000 * k))]),
        "1,000 parallel calls": lambda k: old([f"result {n}\n" * 50 for n in range(100 * k)]),
        "1 MB of one letter": lambda k: old(["a" * 100_000 * k]),
        "1 MB of spaces": lambda k: old([" " * 100_000 * k]),
        "1 MB of Chinese": lambda k: old(["中" * 33_334 * k]),
    }
    print(f"{'':<28}{'MB':>6}{'ms':>7}{'a tenth':>9}{'peak MB':>9}{'allowed':>9}")
    with tempfile.NamedTemporaryFile() as file:
        for name, make in inputs.items():
            times = []
            for scale in (1, 10):
                size = Path(file.name).write_bytes(json.dumps(make(scale), ensure_ascii=False).encode()) / 1e6
                ms, peak = min(measure(binary, file.name) for _ in range(3))
                times.append(ms)
            print(f"{name:<28}{size:6.1f}{times[1]:7.0f}{times[0]:9.1f}{peak:9.0f}{6 * size + 50:9.0f}")


def measure(binary: str, path: str) -> tuple[float, float]:
    command = ["/usr/bin/time", "-f", "%M", binary, "run", path, "--tokenizer", "o200k", "--ratio", "0.2"]
    started = perf_counter()
    done = subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    return 1000 * (perf_counter() - started), int(done.stderr.split()[-1]) * 1024 / 1e6


if __name__ == "__main__":
    main(*sys.argv[1:])
