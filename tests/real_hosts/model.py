"""A scripted model on loopback, which records what each host sent it.

A prompt picks its script with a marker such as `[[main]]`. To add a vendor's API, add a row to DIALECTS.
"""

import itertools
import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_ids = itertools.count(1)


@dataclass
class Step:
    """One answer of the model: a tool call or, with no tool, the end of its turn."""

    tool: str = ""
    arguments: dict | str = field(default_factory=dict)  # text is a free-form tool's input
    namespace: str = ""
    first: object = None  # called before answering, to change the world in the middle of a turn
    tokens: int = 10  # the context size to report; a large one makes the host compact


def _events(*events):
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return "text/event-stream", body


def anthropic(request, step):
    if step.tool:
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    usage = {"input_tokens": step.tokens, "output_tokens": 1}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "tool_use" if step.tool else "end_turn"}
    return _events(
        {"type": "message_start", "message": message | {"model": request["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    )


def responses(request, step):
    call = {"call_id": f"call_{next(_ids)}", "name": step.tool}
    if not step.tool:
        content = [{"type": "output_text", "text": "done"}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{next(_ids)}", "content": content}
    elif isinstance(step.arguments, str):
        item = call | {"type": "custom_tool_call", "input": step.arguments}
    else:
        item = call | {"type": "function_call", "arguments": json.dumps(step.arguments)}
        item |= {"namespace": step.namespace} if step.namespace else {}
    usage = {"input_tokens": step.tokens, "output_tokens": 5, "total_tokens": step.tokens + 5}
    response = {"id": f"resp_{next(_ids)}"}
    return _events(
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | {"usage": usage}},
    )


def chat_completions(request, step):
    message = {"role": "assistant", "content": None if step.tool else "done"}
    if step.tool:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        message["tool_calls"] = [
            {"index": 0, "id": f"call_{next(_ids)}", "type": "function", "function": function}
        ]
    usage = {"prompt_tokens": step.tokens, "completion_tokens": 5, "total_tokens": step.tokens + 5}
    reply = {"id": f"chat_{next(_ids)}", "created": 1, "model": request["model"], "usage": usage}
    choice = {"index": 0, "finish_reason": "tool_calls" if step.tool else "stop"}
    if not request.get("stream"):
        reply |= {"object": "chat.completion", "choices": [choice | {"message": message}]}
        return "application/json", json.dumps(reply)
    reply |= {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    return "text/event-stream", f"data: {json.dumps(reply)}\n\ndata: [DONE]\n\n"


def gemini(request, step):
    part = {"functionCall": {"name": step.tool, "args": step.arguments}} if step.tool else {"text": "done"}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return "text/event-stream", f"data: {json.dumps({'candidates': [candidate]})}\n\n"


# By a pattern of the URL's path: a function from (request, step) to (content type, body).
DIALECTS = {
    r"/messages(\?|$)": anthropic,
    r"/responses$": responses,
    r"/chat/completions$": chat_completions,
    r":streamGenerateContent": gemini,
}


def _marker(request):
    """The last marker in a user's message. Tool results and a host's notices only quote markers."""
    found = [""]
    for message in request.get("messages") or request.get("input") or request.get("contents") or []:
        content = message.get("content") or message.get("parts") or []
        if message.get("role") == "user":
            for part in [{"text": content}] if isinstance(content, str) else content:
                if "notification>" not in part.get("text", ""):
                    found += re.findall(r"\[\[(\w+)\]\]", part.get("text", ""))
    return found[-1]


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}  # marker: steps still to give
        self.requests = defaultdict(list)  # marker: the text of each request that offered tools
        self._done = defaultdict(threading.Event)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def next_step(self, request):
        if not request.get("tools"):  # a title or a summary
            return Step()
        marker = _marker(request)
        self.requests[marker].append(json.dumps(request, ensure_ascii=False))
        step = self.scripts[marker].pop(0) if self.scripts.get(marker) else Step()
        if step.first:
            step.first()
        if not step.tool:
            self._done[marker].set()
        return step

    def wait_until_done(self, marker):
        assert self._done[marker].wait(60)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["content-length"]))
        dialect = next((each for path, each in DIALECTS.items() if re.search(path, self.path)), None)
        if dialect is None:
            self.send_error(404)
            return
        request = json.loads(request)
        content_type, body = dialect(request, self.server.next_step(request))
        self.send_response(200)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
