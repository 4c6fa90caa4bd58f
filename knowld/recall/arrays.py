"""Array types and helpers for the indexes. Most arrays are indexed by an atom's key; key 0 is no atom."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Keys = NDArray[np.intp]
Mask = NDArray[np.bool_]
_Array = TypeVar("_Array", bound=NDArray[Any])


def numbers(comma_separated: str) -> Keys:
    return np.fromstring(comma_separated, dtype=np.intp, sep=",")


def with_room(array: _Array, length: int) -> _Array:
    """The array, or a copy padded with zeros. Pages of zeros cost no memory until they are written."""
    if length <= len(array):
        return array
    larger = np.zeros((length * 3 // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger  # type: ignore[return-value]


def best(scores: Floats, count: int, above: float = 0.0) -> Keys:
    """Where the `count` highest scores over `above` are, in no order."""
    if len(scores) > 64 * count:
        # At least `count` scores reach the count-th highest block maximum, and few others do.
        peaks = scores[: len(scores) // 32 * 32].reshape(32, -1).max(axis=0)
        bar = np.partition(peaks, -count)[-count]
        found = np.flatnonzero(scores >= bar if bar > above else scores > above)
    else:
        found = np.flatnonzero(scores > above)
    return found[np.argpartition(scores[found], -count)[-count:]] if len(found) > count else found


def unpack(blobs: list[bytes]) -> Floats:
    return np.frombuffer(b"".join(blobs), np.float16).reshape(len(blobs), -1).astype(np.float32)


def pack(vector: Floats) -> bytes:
    return vector.astype(np.float16).tobytes()
