"""Serving the socket. The loop only moves bytes; each request is answered on a worker thread."""

import gc
import logging
import os
import re
import signal
import socket
import struct
import sys
import threading
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import anyio
import msgspec
from anyio.abc import SocketAttribute, SocketListener, SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

import knowl_shim
from knowl_shim import __version__
from knowld.daemon import dispatch, frames, log, upkeep
from knowld.daemon.frames import Frame, Reply
from knowld.daemon.process import Post
from knowld.daemon.turns import Turns
from knowld.errors import Refused
from knowld.recall.library import Library
from knowld.sessions import roster

_log = logging.getLogger(__name__)
_GONE = (
    anyio.EndOfStream,
    anyio.IncompleteRead,
    anyio.BrokenResourceError,
    anyio.ClosedResourceError,
    OSError,
)
_WORKERS = 128
_SEND_SECONDS = 30  # for a client that never reads its reply
_WATCH_SECONDS = 1
# Who may ask this daemon to leave: any person, a service that is no older, and a newer client.
_LEAD_TO_EVICT = {"stop": -1, "yield": 0, "retire": 1}


@lru_cache(maxsize=16)
def _lead_of(version: str) -> int:
    """1 for a version newer than this daemon's, -1 for an older one, otherwise 0."""
    theirs, ours = (
        [int(number) for number in re.findall(r"\d+", text)[:3]] for text in (version, __version__)
    )
    return (theirs > ours) - (theirs < ours)


def _installed_version() -> str:
    with suppress(OSError):
        return Path(knowl_shim.__file__).read_text().rpartition("__version__")[2]
    return __version__


def peer_uid(connection: socket.socket) -> int:
    if sys.platform == "darwin":  # SOL_LOCAL, LOCAL_PEERCRED: a struct xucred
        return int(struct.unpack_from("II", connection.getsockopt(0, 1, 76))[1])
    return int(struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1])


class Server:
    def __init__(self, post: Post) -> None:
        self._post = post
        self._library = Library(post.home)
        self._started = time.monotonic()
        self._stopping = threading.Event()
        self._workers = anyio.CapacityLimiter(_WORKERS)
        self._accepting = anyio.CancelScope()
        self._clients = 0
        self._turns = Turns()

    async def serve(self) -> None:
        listener = await SocketListener.from_socket(self._post.listener)
        async with anyio.create_task_group() as background:
            for chore in (upkeep.index_until, upkeep.tidy_until):
                background.start_soon(anyio.to_thread.run_sync, chore, self._stopping, self._library)
            try:
                # Leaving this block cancels idle connections, and waits for the requests in flight.
                with self._accepting:
                    async with listener, anyio.create_task_group() as tasks:
                        tasks.start_soon(self._stop_on_signal)
                        tasks.start_soon(self._stop_when_displaced)
                        while True:
                            try:
                                tasks.start_soon(self._converse, await listener.accept())
                            except (OSError, anyio.BrokenResourceError):  # out of descriptors, for now
                                await anyio.sleep(0.1)
            finally:
                self._stopping.set()
                self._library.work_waiting.set()
        roster.of(self._post.home).tidy()
        self._library.close()

    def _stop(self, reason: str) -> None:
        _log.info("stopping: %s", reason)
        self._post.withdraw()
        self._accepting.cancel()

    async def _stop_on_signal(self) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            async for number in signals:
                self._stop(number.name)

    async def _stop_when_displaced(self) -> None:
        while self._post.is_still_ours():
            if _lead_of(_installed_version()) > 0:  # or it would go on to import modules of the new version
                return self._stop("knowld was upgraded")
            await anyio.sleep(_WATCH_SECONDS)
        return self._stop("the socket was removed")

    async def _converse(self, stream: SocketStream) -> None:
        self._clients += 1
        try:
            with suppress(*_GONE):
                if peer_uid(stream.extra(SocketAttribute.raw_socket)) != os.geteuid():
                    raise Refused("this daemon serves only the user who runs it")
                incoming = BufferedByteReceiveStream(stream)
                while True:
                    frame = await frames.read(incoming)
                    with anyio.CancelScope(shield=True):
                        await _send(stream, await self._answer(frame, stream))
        except Refused as error:
            with suppress(*_GONE):
                await _send(stream, Reply.error(error))
        finally:
            self._clients -= 1
            await anyio.aclose_forcefully(stream)

    async def _answer(self, frame: Frame, stream: SocketStream) -> Reply:
        if frame.kind == "status":
            return Reply(out=self._status())
        if frame.kind in _LEAD_TO_EVICT:
            if _lead_of(frame.version) < _LEAD_TO_EVICT[frame.kind]:
                return Reply(out=b"staying")
            self._stop(f"asked to {frame.kind} by version {frame.version}")
            return Reply(out=b"leaving")
        if _lead_of(frame.version) > 0 and "replaced" not in frame.context:
            return Reply(b"older")

        def send(progress: Reply) -> None:
            anyio.from_thread.run(_send, stream, progress)

        async with self._turns.take():
            return await anyio.to_thread.run_sync(
                dispatch.answer, self._library, frame, send, limiter=self._workers
            )

    def _status(self) -> bytes:
        return msgspec.json.encode(
            {
                "running": True,
                "pid": os.getpid(),
                "version": __version__,
                "home": str(self._post.home),
                "uptimeSeconds": round(time.monotonic() - self._started),
                "clients": self._clients - 1,
                "models": self._library.models.loaded(),
                "openStores": len(self._library.open_indexes()),
            }
        )


async def _send(stream: SocketStream, reply: Reply) -> None:
    with anyio.fail_after(_SEND_SECONDS):
        await stream.send(reply.encode())


def run(post: Post) -> None:
    log.start(post.home)
    upkeep.limit_allocator()
    sys.setswitchinterval(0.0005)  # so that bulk work on one thread delays another's hook by little
    gc.freeze()
    _log.info("knowld %s listens as process %d", __version__, os.getpid())

    async def serve() -> None:
        await Server(post).serve()

    try:
        anyio.run(serve)
    except Exception as error:
        log.failure("the daemon", error)
        raise
