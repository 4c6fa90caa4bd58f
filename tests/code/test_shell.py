import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowld.code.shell import ANYWHERE, effects


def inside(paths):
    return [path.removeprefix("/app/") for path in paths]


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("cat a.py", ["a.py"]),
        ("/bin/cat -n Makefile .gitignore Makefile", ["Makefile", ".gitignore"]),
        ("head -n 20 a.py; tail -c 5 b.py && tail -n +5 c.py", ["a.py", "b.py", "c.py"]),
        ("head -20 2024", ["2024"]),
        ("sed -n '1,50p' a.py", ["a.py"]),
        ("sed -n 1,50p a.py", ["a.py"]),
        ("sed -ne '5,$p' a.py", ["a.py"]),
        ("sed -n -e 1,5p -e '/def a/,/^$/p' a.py", ["a.py"]),
        ("nl -ba a.py | sed -n '10,20p' | head -3", ["a.py"]),
        (
            "cat 'my file.py' \"a;b|c.py\" two\\ words.py 'app/[id].tsx'",
            ["my file.py", "a;b|c.py", "two words.py", "app/[id].tsx"],
        ),
        ("cat src/'a b'.py -- -odd", ["src/a b.py", "-odd"]),
        ("cat größe.py", ["größe.py"]),
        ("cd src && cat a.py && cd ../lib; cat b.py", ["src/a.py", "lib/b.py"]),
        ("cd src && cat a.py | head", ["src/a.py"]),
        ("cd src || exit 1\ncat a.py", ["src/a.py"]),
        ("(cd src && cat a.py); cat b.py", ["src/a.py", "b.py"]),
        ("cd $X && cat a.py /app/b.py", ["b.py"]),
        ("bash -lc 'cd src && cat a.py'", ["src/a.py"]),
        ("LC_ALL=C cat a.py # then b.py", ["a.py"]),
        ("cat a.py *.js", ["a.py"]),
        ("cat a.py && cat b.py > c.py", ["a.py"]),
        ("cat a.py && cat b.py | wc -l", ["a.py"]),
        ("cat a.py | head b.py", ["b.py"]),
    ],
)
def test_reads(command, files):
    assert inside(effects(command, "/app").reads) == files


@pytest.mark.parametrize(
    "command",
    [
        "grep x a.py",
        "rg x a.py",
        "find . -name a.py",
        "ls a.py",
        "wc -l a.py",
        "git show HEAD:a.py",
        "sed -i s/a/b/ a.py",
        "sed -ni 1p a.py",
        "sed -n '$=' a.py",
        "sed -n 's/a/b/p' a.py",
        "cat a.py > b.py",
        "cat a.py 2>/dev/null",
        "cat < a.py",
        "cat a.py | head > b.py",
        "{ cat a.py; } > b.py",
        "(cat a.py) | wc",
        'cat $FILE "$DIR/a.py" ~/a.py {a,b}.py a?.py $(echo a.py) `echo a.py`',
        "cat a.py | wc -l",
        "cat a.py | grep x | head",
        "cat a.py | head | grep x",
        "cat a.py | head 2>&1 | wc",
        "echo 'x; cat a.py'",
        "echo $(cat a.py)",
        "x=$(cat a.py)",
        "diff <(cat a.py) b.py",
        "true || cat a.py",
        "if false; then cat a.py; fi",
        "f() { cat a.py; }",
        "cat a.py &",
        "cat <<EOF\ncat a.py\nEOF",
        "cd - && cat a.py",
        "cd && cat a.py",
        "cat a.py 'unclosed",
        "",
    ],
)
def test_declined_reads(command):
    assert effects(command, "/app").reads == []


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sed -i 's/a/b/' a.py b.py", ["a.py", "b.py"]),
        ("sed -i '' -e 's/a/b/' a.py", ["a.py"]),
        ("perl -pi -e 's/a/b/' a.py", ["a.py"]),
        ("cd src && echo x > a.py 2>/dev/null", ["src/a.py"]),
        ("cat > a.py <<'EOF'\nx = 1\nEOF", ["a.py"]),
        ("cat <<EOF > a.py\nx = 1\nEOF", ["a.py"]),
        ("cat <<EOF | tee a.py\nx = 1\nEOF", ["a.py"]),
        ("git mv a.py b.py && cp c.py lib/ && rm -f d.py", ["b.py", "a.py", "lib/c.py", "d.py"]),
        ("pytest 2>&1 | tail", []),
    ],
)
def test_writes(command, files):
    found = effects(command, "/app")
    assert (inside(found.writes), found.rewrites) == (files, [])


@pytest.mark.parametrize(
    "command",
    [
        "ruff format",
        "uv run ruff check --fix",
        "python3 -m black -l 100",
        "npx prettier --write 'src/**/*.ts' $MORE",
        "npm run lint:fix",
        "cargo fmt --all",
        "go fmt ./...",
        "make fmt",
        "./gradlew spotlessApply",
        "bash scripts/format.sh",
        "sed -i s/a/b/ src/*.py",
        "find . -name '*.py' -exec sed -i s/a/b/ {} +",
        "git ls-files | xargs sed -i s/a/b/",
        "for f in a b; do sed -i s/a/b/ $f; done",
        "python - <<EOF\nopen('a.py', 'w').write('')\nEOF",
    ],
)
def test_formatters_and_bulk_edits_may_change_any_file(command):
    assert ANYWHERE in effects(command, "/app").rewrites


def test_a_formatter_given_files_changes_only_those(tmp_path):
    (tmp_path / "a.py").touch()
    assert effects("black -l 100 a.py", str(tmp_path)).rewrites == [str(tmp_path / "a.py")]


@pytest.mark.parametrize(
    "command", ["ruff check", "black --check .", "make test", "git pull", "python gen.py"]
)
def test_other_commands_are_not_the_agents_own_edit(command):
    found = effects(command, "/app")
    assert (found.writes, found.rewrites, found.moves_tree) == ([], [], command == "git pull")


PIECES = "cat sed -n -i -e cd git mv xargs a.py | || && ; & ( ) { } > >> < <<E E \n ' \" \\ $( $x bash -c \0"


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES.split(" ")), max_size=12))
def test_any_text_gives_absolute_paths(pieces):
    found = effects(" ".join(pieces), "/app")
    assert all(path.startswith("/") for path in found.reads + found.writes + found.rewrites)


def test_deep_nesting_is_declined():
    assert effects("( " * 2000 + "cat a.py" + " )" * 2000, "/app").reads == []
