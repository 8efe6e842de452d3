"""The official clients hold a long tool-using conversation through the proxy: `clients.py BINARY`.

The upstream is a mock on loopback. It refuses what the providers refuse: unpaired calls, and too long a request.
"""

import json
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import anthropic
import openai

Json = dict[str, Any]
TURNS = 40
LONGEST = 30_000
KEY = "made-up-client-key"
RULE = "Never touch the vault."


def output(turn: int) -> str:
    return "".join(f"line {n} of part {turn} is fine\n" for n in range(120))


def fault(body: Json) -> str | None:
    """The first rule that the request breaks, in either format."""
    if len(json.dumps(body)) > LONGEST:
        return "prompt is too long"
    if body["messages"][0]["role"] != "user" or RULE not in json.dumps(body):
        return "the opening request is gone"
    waiting: list[str] = []
    for message in body["messages"]:
        blocks = message["content"] if isinstance(message.get("content"), list) else []
        answers = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        answers += [message["tool_call_id"]] if message["role"] == "tool" else []
        if answers != waiting:
            return f"calls {waiting} are answered by {answers}"
        waiting = [call["id"] for call in message.get("tool_calls") or []]
        waiting += [block["id"] for block in blocks if block["type"] == "tool_use"]
    return "a call has no result" if waiting else None


def chat_reply(call: str, tokens: int, stream: bool) -> Iterator[Json]:
    function = {"name": "read", "arguments": "{}"}
    message = {"role": "assistant", "tool_calls": [{"index": 0, "id": call, "type": "function", "function": function}]}
    yield {
        "id": "c",
        "object": "chat.completion.chunk" if stream else "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [{"index": 0, "delta" if stream else "message": message, "finish_reason": "tool_calls"}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1},
    }


def messages_reply(call: str, tokens: int, stream: bool) -> Iterator[Json]:
    block = {"type": "tool_use", "id": call, "name": "read", "input": {}}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    if not stream:
        yield {**message, "content": [block], "stop_reason": "tool_use"}
        return
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 1}}
    yield {"type": "message_stop"}


class Upstream(BaseHTTPRequestHandler):
    accepted = 0
    refused = 0

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["content-length"]))
        body = json.loads(raw)
        problem = fault(body) if KEY in str(self.headers) else "no key"
        stream = bool(body.get("stream")) and not problem
        self.send_response(400 if problem else 200)
        self.send_header("content-type", "text/event-stream" if stream else "application/json")
        self.end_headers()
        if problem:
            Upstream.refused += 1
            self.wfile.write(json.dumps({"error": {"message": problem}}).encode())
            return
        Upstream.accepted += 1
        reply = chat_reply if "chat" in self.path else messages_reply
        for event in reply(f"call_{Upstream.accepted}", len(raw) // 3, stream):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write((f"{name}data: {json.dumps(event)}\n\n" if stream else json.dumps(event)).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def talk_to_openai(url: str) -> None:
    client = openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, max_retries=0)
    messages: list[Any] = [{"role": "user", "content": RULE}]
    for turn in range(TURNS):
        reply: Any
        if turn % 2:
            with client.chat.completions.stream(model="gpt-5", messages=messages) as stream:
                reply = stream.get_final_completion().choices[0].message
        else:
            reply = client.chat.completions.create(model="gpt-5", messages=messages).choices[0].message
        messages += [reply, {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": output(turn)}]


def talk_to_anthropic(url: str) -> None:
    client = anthropic.Anthropic(base_url=url, api_key=KEY, max_retries=0)
    messages: list[Any] = [{"role": "user", "content": RULE}]
    for turn in range(TURNS):
        blocks: Any
        if turn % 2:
            with client.messages.stream(model="claude-opus-5", max_tokens=99, messages=messages) as stream:
                blocks = stream.get_final_message().content
        else:
            blocks = client.messages.create(model="claude-opus-5", max_tokens=99, messages=messages).content
        result = {"type": "tool_result", "tool_use_id": blocks[0].id, "content": output(turn)}
        messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]


def main() -> None:
    upstream = ThreadingHTTPServer(("127.0.0.1", 0), Upstream)
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    command = [sys.argv[1], "serve", "--upstream", f"http://127.0.0.1:{upstream.server_port}"]
    command += ["--budget", "8000", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as proxy:
        assert proxy.stderr
        try:
            url = "http://" + json.loads(proxy.stderr.readline())["address"]
            talk_to_openai(url)
            talk_to_anthropic(url)
        finally:
            proxy.send_signal(signal.SIGTERM)
        log = proxy.stderr.read()
    assert (Upstream.accepted, Upstream.refused, proxy.returncode) == (2 * TURNS, 0, 0)
    assert log.count('"compacted"') >= 8 and log.count('"replayed"') >= 40, log
    assert KEY not in log and "vault" not in log and "is fine" not in log


if __name__ == "__main__":
    main()
