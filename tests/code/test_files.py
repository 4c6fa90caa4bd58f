import os

from knowld.code.files import GONE, MAX_HASHED, relative, snapshot


def test_the_digest_follows_content_and_not_time(tmp_path):
    file = tmp_path / "Makefile"
    file.write_text("all:")
    before = snapshot(str(tmp_path), "Makefile").digest
    os.utime(file, (1, 1))
    assert snapshot(str(tmp_path), "Makefile").digest == before
    file.write_text("any:")
    assert snapshot(str(tmp_path), "Makefile").digest != before
    file.unlink()
    assert snapshot(str(tmp_path), "Makefile").digest == GONE


def test_a_huge_file_is_sampled(tmp_path):
    with (tmp_path / "huge").open("wb", buffering=0) as file:
        file.truncate(MAX_HASHED * 10_000)
        before = snapshot(str(tmp_path), "huge")
        file.write(b"x")
    assert before.data is None
    assert snapshot(str(tmp_path), "huge").digest != before.digest


def test_only_regular_files_inside_the_project_are_read(tmp_path):
    root = tmp_path / "app"
    (root / "src").mkdir(parents=True)
    (tmp_path / "app-cloud").write_text("private")
    (root / "link").symlink_to(tmp_path / "app-cloud")
    (root / "loop").symlink_to("loop")
    os.mkfifo(root / "fifo")
    for path in ("link", "loop", "fifo", "src", "../app-cloud", "nul\0"):
        assert snapshot(str(root), path) is None


def test_every_spelling_of_a_path_is_one_path(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "alias").symlink_to("src")
    spellings = ("./src/a.py", "alias/a.py", "src/../src//a.py", str(tmp_path / "src/a.py"))
    assert {relative(str(tmp_path), path) for path in spellings} == {"src/a.py"}


def test_a_change_in_the_middle_of_a_large_file_is_seen(tmp_path):
    (tmp_path / "lock.json").write_bytes(b" " * 4_000_000 + b"1" + b" " * 4_000_000)
    before = snapshot(str(tmp_path), "lock.json").digest
    (tmp_path / "lock.json").write_bytes(b" " * 4_000_000 + b"2" + b" " * 4_000_000)
    assert snapshot(str(tmp_path), "lock.json").digest != before
