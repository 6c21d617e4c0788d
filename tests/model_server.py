"""A loopback HTTP server that answers the real SDKs from a script."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()


def openai_reply(content, finish="stop", tokens=(100, 20), **choice):
    message = {"role": "assistant", "content": content, **choice.pop("message", {})}
    return {
        "id": "reply",
        "object": "chat.completion",
        "created": 0,
        "model": "any",
        "choices": [{"index": 0, "finish_reason": finish, "message": message, **choice}],
        "usage": {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]},
    }


def anthropic_reply(text, stop="end_turn", **usage):
    return {
        "id": "reply",
        "type": "message",
        "role": "assistant",
        "model": "any",
        "content": [
            {"type": "thinking", "thinking": '{"score": 1}', "signature": ""},
            {"type": "text", "text": text},
        ],
        "stop_reason": stop,
        "usage": {"input_tokens": 100, "output_tokens": 20, **usage},
    }


def failure(status, message="no", **headers):
    return status, {"error": {"message": message, "type": "error"}}, headers


class ModelServer(ThreadingHTTPServer):
    """`script` holds answers or functions of the request's body; the last one repeats."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.bodies, self.headers = [], [], []
        self.hung_up = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.bodies.append(body)
        server.headers.append(dict(self.headers))
        answer = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        answer = answer(body) if callable(answer) else answer
        if answer is HANG:
            self.rfile.read(1)
            server.hung_up.set()
            return
        status, payload, headers = answer if isinstance(answer, tuple) else (200, answer, {})
        content = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def running_model_server():
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
