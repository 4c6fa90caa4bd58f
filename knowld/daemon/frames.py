"""The daemon's side of the wire format, which `knowl_shim.wire` describes."""

import os
import re
from typing import NamedTuple

from anyio import DelimiterNotFound
from anyio.streams.buffered import BufferedByteReceiveStream

from knowl_shim.wire import MAX_BODY
from knowld.errors import Refused

_HEADER = re.compile(rb"([a-z]{1,12}) ([\w.+-]{1,40}) (\d{1,12}) (\d{1,12})")
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)
_MAX_HEADER = 100
_MAX_CONTEXT = 64 * 1024


class Frame(NamedTuple):
    kind: str
    version: str
    context: dict[str, str]
    body: bytes

    def json(self) -> bytes:
        """The body. A host that cuts text inside an emoji leaves half of one, which is no character."""
        if b"\\ud" not in self.body and b"\\uD" not in self.body:
            return self.body
        return _ESCAPE.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], self.body)


class Reply(NamedTuple):
    status: bytes = b"0"
    out: bytes = b""
    err: bytes = b""

    @staticmethod
    def error(message: object) -> "Reply":
        return Reply(b"error", b"", str(message).encode(errors="replace"))

    def encode(self) -> bytes:
        return b"%s %d %d\n%s%s" % (self.status, len(self.out), len(self.err), self.out, self.err)


async def read(stream: BufferedByteReceiveStream) -> Frame:
    """Raises Refused for a frame that leaves the rest of the stream unreadable."""
    try:
        header = _HEADER.fullmatch(await stream.receive_until(b"\n", _MAX_HEADER))
    except DelimiterNotFound:
        header = None
    if header is None:
        raise Refused("malformed request: it must start with `KIND VERSION CONTEXT_BYTES BODY_BYTES`")
    context_bytes, body_bytes = int(header[3]), int(header[4])
    if context_bytes > _MAX_CONTEXT or body_bytes > MAX_BODY:
        raise Refused(f"the request is over the limit of {MAX_BODY >> 20} MB; send less at a time")
    data = await stream.receive_exactly(context_bytes + body_bytes)
    fields = os.fsdecode(data[:context_bytes]).split("\0")
    context = {name: value for name, _, value in (field.partition("=") for field in fields)}
    return Frame(header[1].decode(), header[2].decode(), context, data[context_bytes:])
