"""Text to vectors, with an ONNX sentence model."""

import hashlib
import json
import os
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from knowld.model_files import POOLING, TOKENIZER, find_weights, model_folder
from knowld.recall.arrays import Floats

WINDOW = 254  # tokens, besides the two that mark the ends
_OVERLAP = 32
_CHARACTERS_PER_TOKEN = 12  # a generous bound, to spare tokenizing text that would be cut anyway
# Each run in flight adds its own buffers to onnxruntime's arena, which never shrinks.
_RUNS_AT_ONCE = threading.Semaphore(3)
_ALONGSIDE = ThreadPoolExecutor(2)


class Embedder:
    """One text a run: on a CPU batches gain nothing, and int8 results would depend on the batch."""

    def __init__(self, name: str, folder: Path, weights: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or the import alone stores a device id and events
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = name
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        tokenizer.truncation = tokenizer.padding = None
        self._tokenizer = tokenizer.compile()
        marks = self._tokenizer.encode("").ids
        self._opening, self._closing = marks[:-1], marks[-1:]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(str(weights), options, ["CPUExecutionProvider"])
        self._inputs = [node.name for node in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]
        pooling = json.loads((folder / POOLING).read_bytes()) if (folder / POOLING).is_file() else {}
        self._first_token_pools = bool(pooling.get("pooling_mode_cls_token"))
        with weights.open("rb") as file:
            identity = hashlib.file_digest(file, "sha256")
        identity.update((folder / TOKENIZER).read_bytes() + b"%d %d" % (WINDOW, self._first_token_pools))
        self.fingerprint = identity.hexdigest()[:16]
        self.dimensions = len(self._run([]))

    def opening(self, text: str, tokens: int = WINDOW) -> tuple[Floats, bool]:
        """The vector of the text's first tokens, and whether those were all of it."""
        ids, whole = self._first_tokens(text, tokens)
        return self._run(ids), whole

    def start_opening(self, text: str, tokens: int = WINDOW) -> tuple[Future[Floats], bool]:
        """The same on another thread, so that the caller can look up keywords meanwhile."""
        ids, whole = self._first_tokens(text, tokens)
        return _ALONGSIDE.submit(self._run, ids), whole

    def _first_tokens(self, text: str, tokens: int) -> tuple[list[int], bool]:
        cut = text[: tokens * _CHARACTERS_PER_TOKEN]
        ids = self._tokenizer.encode(cut, add_special_tokens=False).ids
        return ids[:tokens], len(ids) <= tokens and len(cut) == len(text)

    def windows(self, text: str) -> list[Floats]:
        """A vector for each window of the text, so that its end is found as well as its start."""
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        starts = range(0, max(len(ids) - _OVERLAP, 1), WINDOW - _OVERLAP)
        return [self._run(ids[start : start + WINDOW]) for start in starts]

    def _run(self, ids: list[int]) -> Floats:
        row = np.array([self._opening + ids + self._closing], np.int64)
        known = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        with _RUNS_AT_ONCE:
            output = self._session.run(self._outputs, {name: known[name] for name in self._inputs})[0][0]
        if output.ndim == 2:
            output = output[0] if self._first_token_pools else output.sum(axis=0)
        vector: Floats = (output / max(np.sqrt(output @ output), 1e-9)).astype(np.float32)
        return vector


class Models:
    """The loaded models, by the name that a config gives them."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._loaded: dict[str, Embedder] = {}
        self._used_at: dict[str, float] = {}
        self._broken: dict[str, tuple[object, str]] = {}  # the files' versions, and what was wrong

    def get(self, name: str) -> Embedder | None:
        """None while the model is absent or broken; it is tried again when its files change."""
        self._used_at[name] = time.monotonic()
        if embedder := self._loaded.get(name):
            return embedder
        folder = model_folder(self._home, name)
        if not name or (weights := find_weights(folder)) is None:
            return None
        with self._lock:
            version = [path.stat().st_ctime_ns for path in (weights, folder / TOKENIZER)]
            if name not in self._loaded and self._broken.get(name, (None, ""))[0] != version:
                try:
                    self._loaded[name] = Embedder(name, folder, weights)
                    self._broken.pop(name, None)
                except Exception as error:  # onnxruntime and tokenizers share no error type
                    self._broken[name] = (version, str(error).strip().partition("\n")[0][-160:])
            return self._loaded.get(name)

    def is_broken(self, name: str) -> bool:
        return name in self._broken

    def why_missing(self, name: str) -> str:
        fault = f"does not load ({self._broken[name][1]})" if self.is_broken(name) else "is not downloaded"
        return f"the model {name} {fault}; `knowlctl init` fetches it"

    def loaded(self) -> list[str]:
        return list(self._loaded)

    def unload_unused(self, seconds: float) -> None:
        """The most recently used one stays, so that the next hook finds it ready."""
        for name in sorted(self.loaded(), key=self._used_at.__getitem__)[:-1]:
            if time.monotonic() - self._used_at[name] > seconds:
                del self._loaded[name]
