"""Adding what the page needs to a reply: rendered Markdown, and the differences between texts."""

import re
import time
from collections.abc import Callable
from difflib import Match, SequenceMatcher
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml

Json = dict[str, Any]
Difference = list[tuple[str, str]]  # runs of text, each marked "same", "del" or "ins"

_ALIKE = 0.4  # of the shorter text's words; with fewer in common, a word-by-word difference is noise
_PATIENCE = 0.1  # seconds for one difference
_TAGS: dict[str, Callable[[Any], str]] = {
    "link_open": lambda token: (
        f'<a href="{escapeHtml(token.attrs["href"])}" target="_blank" rel="noreferrer">'
    ),
    # Their alignment would be an inline style.
    "th_open": lambda token: "<th>",
    "td_open": lambda token: "<td>",
    # Agents write __init__.py far more often than they mean bold by it.
    "strong_open": lambda token: "__" if token.markup == "__" else "<strong>",
    "strong_close": lambda token: "__" if token.markup == "__" else "</strong>",
}


class _Markdown(MarkdownIt):
    """No HTML, no images, and no link definitions, which would hide text that agents do read."""

    def __init__(self) -> None:
        super().__init__("js-default", {"html": False, "breaks": True})
        self.disable(["image", "reference"])
        for name in _TAGS:
            self.add_render_rule(name, lambda _, tokens, at, *rest: _TAGS[tokens[at].type](tokens[at]))

    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


markdown = _Markdown().render


class _Matcher(SequenceMatcher[str]):
    """difflib is cubic on repetitive text. What is left when time is up shows as replaced whole."""

    def __init__(self, before: list[str], after: list[str]) -> None:
        super().__init__(None, before, after)
        self._deadline = time.thread_time() + _PATIENCE

    def find_longest_match(self, *bounds: Any, **named: Any) -> Match:
        in_time = time.thread_time() < self._deadline
        return super().find_longest_match(*bounds, **named) if in_time else Match(0, 0, 0)


def difference(old: str, new: str) -> Difference:
    before, after = (re.findall(r" ?\w+| ?\S|\s", text) for text in (old, new))
    matcher = _Matcher(before, after)
    alike = sum(block.size for block in matcher.get_matching_blocks()) >= _ALIKE * min(
        len(before), len(after)
    )
    steps = matcher.get_opcodes() if alike else [("replace", 0, None, 0, None)]
    runs = []
    for step, start, end, new_start, new_end in steps:
        gone, added = "".join(before[start:end]), "".join(after[new_start:new_end])
        same = added if step == "equal" else " " * (gone[:1] == added[:1] == " ")
        runs += [("same", same), ("del", gone[len(same) :]), ("ins", added[len(same) :])]
    return [run for run in runs if run[1]]


def present_atom(reply: Json) -> None:
    reply["html"] = {field: markdown(reply["atom"].get(field, "")) for field in ("content", "reasoning")}
    for earlier, later in zip(reply["assertions"], reply["assertions"][1:], strict=False):
        later["differences"] = {
            field: difference(str(earlier[field] or ""), str(later[field] or ""))
            for field in ("title", "content", "reasoning", "confidence")
            if (earlier[field] or "") != (later[field] or "")
        }
    for each in reply["replacements"]:
        each["difference"] = difference(each.pop("before"), each.pop("after"))


def present_conflicts(reply: Json) -> None:
    for pair in reply["disputes"] + reply["retirements"]:
        pair["difference"] = difference(pair["older"]["content"], pair["newer"]["content"])
