"""Puts any model's cosines on one scale. Unrelated texts score 0.05 with one model and 0.75 with another."""

from typing import NamedTuple

import numpy as np

from knowld.recall.embedder import Embedder

UNRELATED, ANSWER = 0.05, 0.465  # where the probes land on the common scale, which is the default model's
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
    """Measured on first use, from how the model scores questions against their answers and the others."""
    if embedder.fingerprint not in _scales:
        asked, answers, translated = (
            np.array([embedder.opening(text)[0] for text in texts])
            for texts in (*zip(*_PROBES, strict=True), _TRANSLATED)
        )
        floor, lead = _floor_and_lead(asked @ answers.T)
        stretch = (ANSWER - UNRELATED) / max(lead, 1e-3)
        is_multilingual = _floor_and_lead(translated @ answers.T)[1] > lead / 2
        _scales[embedder.fingerprint] = Scale(stretch, UNRELATED - floor * stretch, is_multilingual)
    return _scales[embedder.fingerprint]


def _floor_and_lead(cosines: np.ndarray) -> tuple[float, float]:
    floor = float(cosines[~np.eye(*cosines.shape, dtype=np.bool_)].mean())
    return floor, float(cosines.diagonal().mean()) - floor
