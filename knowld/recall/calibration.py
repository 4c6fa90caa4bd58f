"""Puts any model's cosines on one scale. Unrelated texts score 0.05 with one model and 0.75 with another."""

from typing import NamedTuple

import numpy as np

from knowld.recall.arrays import Floats
from knowld.recall.embedder import Embedder

_MEAN, _SPREAD = 0.046, 0.083  # of the probes' wrong answers on the common scale, the default model's
_PROBES = (
    ("how long are sessions kept?", "Login sessions expire after eight hours without activity."),
    ("which test runner do we use", "Unit tests run with Vitest, in watch mode locally."),
    ("who approves schema changes?", "Every database migration needs a review from the data team."),
    ("image upload size limit", "Pictures larger than 10 MB are refused by the gateway."),
    ("why is the build slow", "Compilation takes minutes because the dependency cache is cold."),
    ("where do crash reports go?", "Unhandled exceptions are sent to the error tracker with a stack trace."),
    ("can I push straight to main", "The main branch is protected, so open a pull request."),
    ("what happens when a payment fails", "A declined card is charged again after three days."),
    ("date format in exports", "CSV files write timestamps as ISO 8601 in UTC."),
    ("how do I start the app locally?", "Run docker compose up to get a development server."),
)
_TRANSLATED = (
    "сколько хранятся сессии?",
    "我们使用哪个测试框架",
    "кто утверждает изменения схемы?",
    "图片上传大小限制",
)


class Scale(NamedTuple):
    stretch: float
    shift: float
    is_multilingual: bool

    def __call__(self, cosine: float) -> float:
        return cosine * self.stretch + self.shift


_scales: dict[str, Scale] = {}


def scale_of(embedder: Embedder) -> Scale:
    """Measured on first use, from how the model scores questions against the answers to others."""
    if embedder.fingerprint not in _scales:
        asked, answers, translated = (
            np.array([embedder.opening(text)[0] for text in texts])
            for texts in (*zip(*_PROBES, strict=True), _TRANSLATED)
        )
        cosines = asked @ answers.T
        wrong = cosines[~np.eye(len(cosines), dtype=np.bool_)]
        stretch = _SPREAD / max(float(wrong.std()), 1e-4)
        is_multilingual = _lead(translated @ answers.T) > _lead(cosines) / 2
        _scales[embedder.fingerprint] = Scale(stretch, _MEAN - float(wrong.mean()) * stretch, is_multilingual)
    return _scales[embedder.fingerprint]


def _lead(cosines: Floats) -> float:
    return float(cosines.diagonal().mean() - cosines.mean())
