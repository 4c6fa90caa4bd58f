"""What well-known programs do with the files on their command line."""

import os
import re

Words = list[str | None]  # None is a word that the shell would still expand

# Each program that shows a file's text, with its options that take a value.
_VIEWERS = {
    "cat": "",
    "tac": "-s",
    "head": "-n -c --lines --bytes",
    "tail": "-n -c -s --lines --bytes --pid",
    "nl": "-b -d -f -h -i -l -n -s -v -w",
    "bat": "-l -r -H -m --language --line-range --highlight-line --style --theme --color --paging",
    "batcat": "-l -r -H -m --language --line-range --highlight-line --style --theme --color --paging",
    "less": "-p -x",
    "more": "-n",
    "od": "-A -j -N -t",
    "xxd": "-c -g -l -s",
    "hexdump": "-n -s -e",
    "strings": "-n -t -e",
}
_VALUED = {
    **_VIEWERS,
    "sed": "-e -f --expression --file",
    "perl": "-e -E -pe -ne",
    "truncate": "-s --size",
    "git": "-C -c",
}
_SED_ADDRESS = r"(?:\d+(?:~\d+)?|\+\d+|\$|/(?:[^/\\]|\\.)*/)"
_SED_PRINT = re.compile(rf"(?:{_SED_ADDRESS}(?:, ?{_SED_ADDRESS})? ?)?[pq]")
_PREFIXES = {"env", "command", "time", "nice", "timeout", "sudo", "npx", "bunx", "uvx", "xargs"}
_RUNNERS = {"uv", "poetry", "pipenv", "pdm", "pipx", "hatch", "npm", "pnpm", "yarn", "bun", "bundle"}
_TASK_RUNNERS = {*_RUNNERS, "make", "just", "task", "tox", "nox", "mvn", "mvnw", "gradle", "gradlew"}
_FORMATTERS = re.compile(
    r"black|isort|yapf|autopep8|autoflake|pyupgrade|gofmt|gofumpt|goimports|rustfmt|shfmt|stylua|dprint"
    r"|clang-format|google-java-format|pre-commit|lint-staged|(?:fmt|format)\.\w+"
)
_FORMAT_WORDS = {"fmt", "format", "fix", "--fix", "--write", "--apply"}
_TOOLCHAINS = {"ruff", "cargo", "go", "deno", "biome", "eslint", "dotnet", "dart", "mix", "zig", "terraform"}
_FORMAT_TASK = re.compile(r"fmt|format|prettier|spotless|fix\b", re.IGNORECASE)
_INTERPRETER = re.compile(r"python[\d.]*|node|ruby|perl")
_WRITES_A_FILE = re.compile(r"write(?:_text|_bytes|lines|File|FileSync)?\(")
_GIT_MOVES = {"checkout", "switch", "restore", "reset", "pull", "merge", "rebase", "stash", "revert", "am"}


def unwrapped(words: Words) -> Words:
    """The command without launchers such as `env` and `uv run`, and with its program's bare name."""
    for _ in range(8):
        if not words or not words[0]:
            break
        name, rest = os.path.basename(words[0]), words[1:]
        if name == "xargs":
            rest.append(None)
        if name == "find" and "-exec" in rest:
            words = rest[rest.index("-exec") + 1 :]
        elif (name in _RUNNERS and rest[:1] in (["exec"], ["dlx"])) or (
            name in ("uv", "poetry", "pipenv", "pipx") and rest[:1] == ["run"]
        ):
            words = _past_options(rest[1:])
        elif name.startswith("python") and rest[:1] == ["-m"]:
            words = rest[1:]
        elif name in _PREFIXES and rest[:1] != ["-v"]:
            words = _past_options(rest)
        else:
            return [name, *rest]
    return []


def _past_options(words: Words) -> Words:
    starts = (at for at, word in enumerate(words) if word and not re.match(r"-|\d|\w+=", word))
    return words[next(starts, len(words)) :]


def operands(words: Words) -> Words:
    valued = _VALUED.get(words[0] or "", "").split()
    found: Words = []
    rest = iter(words[1:])
    for word in rest:
        if word == "--":
            found += rest
        elif word in valued:
            next(rest, None)
        elif word is None or (word and word[0] not in "-+"):
            found.append(word)
    return found


def inner_script(words: Words) -> str | None:
    is_shell = words[0] in ("sh", "bash", "zsh") and len(words) == 3 and _has_flag(words[:2], "c")
    return words[2] if is_shell else None


def shown_files(words: Words) -> Words | None:
    """The files whose text it prints: none if it passes on its input. None if it does something else."""
    if not words or "--help" in words or "--version" in words:
        return None
    words = [os.path.basename(words[0] or ""), *words[1:]]
    if words[0] in _VIEWERS:
        return operands(words)
    if words[0] == "sed" and _has_flag(words, "n", "--quiet", "--silent") and not _in_place(words):
        scripts, files = _scripts_and_files(words)
        steps = [step.strip() for script in scripts for step in (script or "?").split(";")]
        if steps and all(_SED_PRINT.fullmatch(step) for step in steps if step):
            return files
    return None


def written_files(words: Words) -> Words | None:
    if words[0] == "git" and words[1:2] in (["mv"], ["rm"]):
        words = words[1:]
    if words[0] in ("sed", "perl") and _in_place(words):
        return _scripts_and_files(words)[1]
    if words[0] in ("tee", "rm", "truncate"):
        return operands(words)
    if words[0] in ("cp", "mv") and len(files := operands(words)) > 1:
        *sources, target = files
        written = [target]
        if target and (target.endswith(("/", ".")) or len(sources) > 1):
            written = [source and os.path.join(target, os.path.basename(source)) for source in sources]
        return written + sources * (words[0] == "mv")
    return None


def formatted_files(words: Words) -> Words | None:
    """The words that may name what a formatter rewrites: none if it chooses. None for another program."""
    name = words[0] or ""
    if "--check" in words:
        return None
    if name in ("sh", "bash") and len(words) > 1:
        name = os.path.basename(words[1] or "")
    if name in _TASK_RUNNERS:
        return [] if any(_FORMAT_TASK.search(word or "") for word in words[1:]) else None
    if _FORMATTERS.fullmatch(name) and name != words[0]:
        return []
    asked = not _FORMAT_WORDS.isdisjoint(words)
    if _FORMATTERS.fullmatch(name) or (name in _TOOLCHAINS and asked) or name == "prettier":
        files = [word for word in operands(words) if word not in _FORMAT_WORDS]
        return [] if any(word in ("--config", "-c") for word in words) else files
    return None


def edits_inline(words: Words, heredoc: str) -> bool:
    """Whether it applies a patch, or runs a script that the agent wrote out and that writes files."""
    if words[0] in ("patch", "apply_patch") or words[:2] == ["git", "apply"]:
        return True
    script = " ".join(filter(None, [*words, heredoc]))
    return bool(_INTERPRETER.fullmatch(words[0] or "") and _WRITES_A_FILE.search(script))


def moves_tree(words: Words) -> bool:
    return words[0] == "git" and not {*_GIT_MOVES, "cherry-pick"}.isdisjoint(operands(words)[:1])


def _has_flag(words: Words, letter: str, *long: str) -> bool:
    return any(re.match(rf"-[a-z0-9E]*{letter}", word) or word.startswith(long) for word in words if word)


def _in_place(words: Words) -> bool:
    return _has_flag(words, "i", "--in-place")


def _scripts_and_files(words: Words) -> tuple[Words, Words]:
    valued = _VALUED[words[0] or ""].split()
    scripts = [words[at + 1] for at, word in enumerate(words[:-1]) if word in valued]
    files = operands(words)
    return (scripts, files) if scripts else (files[:1], files[1:])
