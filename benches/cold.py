"""A cold `compaction run` beside the same job with LangChain: `cold.py BINARY REQUEST BUDGET`.

Needs langchain and tiktoken, with TIKTOKEN_CACHE_DIR set so that no download is timed.
"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any


def trim(path: str, budget: int) -> None:
    import tiktoken
    from langchain_core.messages import convert_to_openai_messages, trim_messages

    encoding = tiktoken.get_encoding("o200k_base")

    def count(messages: list[Any]) -> int:
        texts = (message.text + json.dumps(getattr(message, "tool_calls", "")) for message in messages)
        return sum(3 + len(encoding.encode_ordinary(text)) for text in texts)

    request = json.loads(Path(path).read_text(encoding="utf-8"))
    kept = trim_messages(request["messages"], max_tokens=budget, token_counter=count, include_system=True)
    json.dump({**request, "messages": convert_to_openai_messages(kept)}, sys.stdout)


def median_ms(command: list[str], runs: int) -> float:
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def main(binary: str, path: str, budget: str) -> None:
    ours = [binary, "run", path, "--tokenizer", "o200k", "--budget"]
    for name, command, runs in [
        ("read and count only", [*ours, "999999999"], 41),
        ("compaction run", [*ours, budget], 41),
        ("LangChain trim_messages", [sys.executable, __file__, "trim", path, budget], 7),
    ]:
        print(f"{name:<24}{median_ms(command, runs):8.1f} ms")


if __name__ == "__main__":
    if sys.argv[1] == "trim":
        trim(sys.argv[2], int(sys.argv[3]))
    else:
        main(*sys.argv[1:])
