"""Wire a host to the daemon, check the wiring, and take it out again. This runs in the CLI's process."""

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path
from stat import S_IMODE

import msgspec

from knowld.errors import Unusable
from knowld.hosts import jsonc, merging
from knowld.hosts.documents import BOM, read_text
from knowld.hosts.plan import ConfigFile, Fault, File, OwnFile, Site
from knowld.hosts.profile import Profile
from knowld.hosts.profiles import PROFILES, named
from knowld.paths import replace_file


class Wiring(msgspec.Struct):
    host: str
    changed: list[str] = []
    approvals: list[str] = []


class _Receipt(msgspec.Struct):
    """What undoes the wiring of one file exactly, for as long as nobody else edits it."""

    before: str | None
    digest: str  # of the text that we wrote
    new_folders: list[str]  # innermost first


def detect(site: Site) -> list[str]:
    """The hosts that are installed for this user, or that either Knowl has wired here before."""
    return [
        profile.name
        for profile in PROFILES.values()
        if any(map(shutil.which, profile.programs))
        or any((Path.home() / folder).is_dir() for folder in profile.folders)
        or is_wired(profile.name, site, typescript_too=True)
    ]


def wire(host: str, site: Site) -> Wiring:
    """Raises Unusable, with none of the host's files changed, if one of them can't be parsed."""
    profile = named(host)
    edits = _pending(profile.files(site))
    for file, old, new in edits:
        receipt = _receipt(site, file.path)
        new_folders = [str(folder) for folder in file.path.parents if not folder.exists()]
        if receipt and old is not None and receipt.digest == _digest(old):
            before, new_folders = receipt.before, receipt.new_folders
        elif old is None or isinstance(file, OwnFile):
            before = None
        else:
            before = merging.without_entries(file, old, typescript_too=True)
            if before != old and merging.is_bare(file, before):
                before = None
        _write(file, new)
        kept = _receipt_path(site, file.path)
        kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(kept, msgspec.json.encode(_Receipt(before, _digest(new), new_folders)))
    if _machines_files(profile, site):
        claim = _claim_path(host, site)
        claim.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_file(claim, os.fsencode(site.project or "/"))
    repairs = [f"{fault.problem}; {fault.remedy}." for fault in _ignored_files(profile, site)]
    return Wiring(host, [str(file.path) for file, _, _ in edits], repairs + profile.approvals(site))


def unwire(host: str, site: Site) -> Wiring:
    kept = _needed_elsewhere(named(host), site)
    files = [file for file in named(host).files(site) if file not in kept]
    edits = [(file, _unwired(site, file, old), old) for file, old in _present(files)]
    _claim_path(host, site).unlink(missing_ok=True)
    changed = []
    for file, restored, old in reversed(edits):
        receipt = _receipt(site, file.path)
        if restored != old:
            _write(file, restored)
            changed.append(str(file.path))
        _receipt_path(site, file.path).unlink(missing_ok=True)
        for folder in receipt.new_folders if receipt else ():
            shutil.rmtree(Path(folder) / "__pycache__", ignore_errors=True)  # a plugin's, once it has run
            with suppress(OSError):  # the folder holds something else by now
                os.rmdir(folder)
    return Wiring(host, changed[::-1])


def is_wired(host: str, site: Site, *, typescript_too: bool = False) -> bool:
    """Whether any of the host's wiring is there, sound or not."""
    for file in named(host).files(site):
        if isinstance(file, ConfigFile) and file.shared:
            continue
        try:
            text = read_text(file.path)
            if text is not None and (
                isinstance(file, OwnFile)
                or merging.without_entries(file, text, typescript_too=typescript_too) != text
            ):
                return True
        except Unusable:
            if _receipt(site, file.path):
                return True
    return False


def check(host: str, site: Site) -> list[Fault]:
    """What keeps this host's hooks and tools from working at this site."""
    profile = named(host)
    again = f"run `knowlctl init {host}{'' if site.project else ' --global'}`"
    try:
        stale = _pending(profile.files(site))
    except Unusable as error:
        problem, _, remedy = str(error).rpartition("; ")
        return [Fault(problem, remedy)]
    faults = [
        Fault(f"{profile.title}'s wiring in {file.path} is missing or out of date", again)
        for file, *_ in stale
    ]
    for name in ("knowl-hook", "knowl-mcp"):
        if not os.access(site.home / "bin" / name, os.X_OK):
            faults.append(Fault(f"the launcher {site.home / 'bin' / name} is missing", again))
    return faults or _ignored_files(profile, site) or profile.faults(site)


def _ignored_files(profile: Profile, site: Site) -> list[Fault]:
    """We keep what the user wrote, even where it makes the host skip the whole file."""
    faults = []
    for file, text in _present(profile.files(site)):
        if isinstance(file, ConfigFile):
            ignores = f"{profile.title} ignores {file.path}, which has"
            if not file.takes_comments and not jsonc.is_strict(text):
                faults.append(Fault(f"{ignores} comments or trailing commas", "remove them"))
            if not file.takes_bom and text.startswith(BOM):
                faults.append(Fault(f"{ignores} a byte order mark", "save it as UTF-8 without one"))
    return faults


def _machines_files(profile: Profile, site: Site) -> list[File]:
    """Those that a host keeps once for all projects. Each site that wires them leaves a claim."""
    sample = site if site.project else Site(site.home, site.home, site.transport)
    return [file for file in profile.files(sample) if file in profile.files(site.machine)]


def _claim_path(host: str, site: Site) -> Path:
    return site.home / "wiring" / host / _digest(str(site.project))[:16]


def _needed_elsewhere(profile: Profile, site: Site) -> list[File]:
    own = _claim_path(profile.name, site)
    if not any(claim != own and os.path.isdir(claim.read_bytes()) for claim in own.parent.glob("*")):
        return []
    # With --global, what is the machine's alone goes whoever else wired it.
    files = _machines_files(profile, site)
    return [file for file in files if site.project or (isinstance(file, ConfigFile) and file.shared)]


def _present(files: list[File]) -> list[tuple[File, str]]:
    return [(file, text) for file in files if (text := read_text(file.path)) is not None]


def _pending(files: list[File]) -> list[tuple[File, str | None, str]]:
    """Each file that wiring would change, with its text before and after."""
    edits: list[tuple[File, str | None, str]] = []
    for file in files:
        old = read_text(file.path)
        new = file.text if isinstance(file, OwnFile) else merging.with_entries(file, old or "")
        if new != (old or ""):
            edits.append((file, old, new))
    return edits


def _unwired(site: Site, file: File, text: str) -> str | None:
    if not isinstance(file, ConfigFile):
        return None
    receipt = _receipt(site, file.path)
    if receipt and receipt.digest == _digest(text):
        return receipt.before
    cleared = merging.without_entries(file, text)
    was_there = receipt is not None and receipt.before is not None
    return None if cleared != text and not was_there and merging.is_bare(file, cleared) else cleared


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _receipt_path(site: Site, path: Path) -> Path:
    return site.home / "wiring" / f"{_digest(str(path))[:16]}.json"


def _receipt(site: Site, path: Path) -> _Receipt | None:
    try:
        return msgspec.json.decode(_receipt_path(site, path).read_bytes(), type=_Receipt)
    except (OSError, msgspec.DecodeError):
        return None


def _write(file: File, text: str | None) -> None:
    """Replace or delete the file in one step. A user's file keeps its mode, and any symlink to it."""
    target = file.path.resolve() if isinstance(file, ConfigFile) else file.path
    try:
        if text is None:
            target.unlink()
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        fresh_mode = 0o600 if target.parent == Path.home() else 0o644  # ~/.claude.json comes to hold keys
        replace_file(target, text.encode(), S_IMODE(target.stat().st_mode) if target.exists() else fresh_mode)
    except OSError as error:
        raise Unusable(f"{file.path} can't be written ({error.strerror}); fix that and try again") from None
