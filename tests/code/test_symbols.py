import subprocess
import sys
from pathlib import Path

import pytest

import knowld
from knowld.code.symbols import outline, split_locator

SOURCES = {
    "a.py": (
        "LIMIT = 5\n@cache\ndef load(path,  # where\n  mode='r') -> str:\n    def inner(): ...\n"
        "class Cart(Base):\n    async def total(self): return 1\n",
        {
            "LIMIT": "LIMIT",
            "load": "def load(path, mode='r') -> str",
            "Cart": "class Cart(Base)",
            "Cart.total": "async def total(self)",
        },
    ),
    "a.js": (
        "export function load(path) {}\nconst add = (a, b) => a + b, N = 1;\nexports.run = function (x) {};\n"
        "class Cart { total(tax) {} }\nexport default function (req) {}",
        {
            "load": "function load(path)",
            "add": "add = (a, b)",
            "N": "N",
            "run": "exports.run = function (x)",
            "Cart": "class Cart",
            "Cart.total": "total(tax)",
            "default": "function (req)",
        },
    ),
    "a.tsx": (
        "export interface Shop { open(at: string): void }\ntype Id = string;\nenum E { A }\n"
        "export const View = ({ id }: Props) => <p>{id}</p>;\nnamespace N { export function f(): void {} }",
        {
            "Shop": "interface Shop",
            "Shop.open": "open(at: string): void",
            "Id": "type Id",
            "E": "enum E",
            "View": "View = ({ id }: Props)",
            "N": "namespace N",
            "N.f": "function f(): void",
        },
    ),
    "a.go": (
        "package a\nconst Max = 3\ntype Cart[T any] struct { n int }\ntype Shop interface { Open() error }\n"
        "func (c *Cart[T]) Total(tax int) int { return 1 }\nfunc Load() {}\n",
        {
            "Max": "Max",
            "Cart": "Cart[T any]",
            "Shop": "Shop",
            "Shop.Open": "Open() error",
            "Cart.Total": "func (c *Cart[T]) Total(tax int) int",
            "Load": "func Load()",
        },
    ),
    "a.rs": (
        "pub struct Cart<T> { n: T }\nimpl<T> Shop for Cart<T> { fn open(&self) -> u8 { 1 } }\n"
        "trait Shop { fn open(&self) -> u8; }\nmod util { pub fn load() {} }\nconst MAX: u8 = 3;",
        {
            "Cart": "pub struct Cart<T>",
            "Cart.open": "fn open(&self) -> u8",
            "Shop": "trait Shop",
            "Shop.open": "fn open(&self) -> u8",
            "util": "mod util",
            "util.load": "pub fn load()",
            "MAX": "const MAX: u8",
        },
    ),
    "A.java": (
        "public class Cart { static int MAX = 3; Cart(int n) {}\n"
        "@Override public int total(int tax) { return 1; } }",
        {
            "Cart": "public class Cart",
            "Cart.MAX": "MAX",
            "Cart.Cart": "Cart(int n)",
            "Cart.total": "public int total(int tax)",
        },
    ),
}


def hashes(path, source):
    return [(s.name, s.signature_hash, s.body_hash) for s in outline(path, source.encode()).symbols]


@pytest.mark.parametrize("path", SOURCES)
def test_symbols_and_signatures(path):
    source, expected = SOURCES[path]
    assert {s.name: s.signature for s in outline(path, source.encode()).symbols} == expected
    assert hashes(path, "\ufeff" + source.replace("\n", "\r\n")) == hashes(path, source)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (
            "a.py",
            "def f(a,b='x'):\n  '''Doc. '''\n  return a,b",
            'def f(\n    a,\n    b="x",\n):\n    """Doc."""\n    return (a, b)  # why\n',
        ),
        (
            "a.js",
            "const f = x => { return {'a': 'it\\'s'} }",
            'const f = (x) => {\n  return { a: "it\'s" };\n};',
        ),
        ("a.ts", "type T = 'a'|'b'\nconst f = x => x", 'type T =\n  | "a"\n  | "b";\nconst f = (x) => x;'),
        ("a.tsx", "const V = () => <p>a b</p>", "const V = () => (\n  <p>\n    a\n    b\n  </p>\n);"),
        (
            "a.go",
            "package a\nfunc F(a int,b int){x:=1;g(x)}",
            "package a\n\nfunc F(\n\ta int,\n\tb int,\n) {\n\tx := 1\n\tg(x)\n}\n",
        ),
        ("a.rs", "fn f(a:u8){g(|x| x+1)}", "fn f(\n    a: u8,\n) {\n    g(|x| {\n        x + 1\n    })\n}"),
        (
            "A.java",
            "class A{int f(int a){return a;}}",
            "class A {\n  /** Doc. */\n  int f(int a) {\n    return a;\n  }\n}",
        ),
    ],
)
def test_reformatting_changes_no_hash(path, before, after):
    assert hashes(path, before) == hashes(path, after) != []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("return (a + b) * c", "return a + b * c"),
        ("return (a,)", "return (a)"),
        ("return g", "return g()"),
        ("return 'a b'", "return 'a  b'"),
        ("return {'a': 1}", "return {a: 1}"),
        ("return 1.0", "return 1"),
        ("if a:\n  b()\n  c()", "if a:\n  b()\n c()"),
    ],
)
def test_a_change_of_meaning_changes_the_body_hash_only(before, after):
    [(_, old_signature, old)], [(_, new_signature, new)] = (
        hashes("a.py", f"def f():\n {body}") for body in (before, after)
    )
    assert old != new
    assert old_signature == new_signature


def test_literals_may_be_respelled():
    before = "def f():\n  a, = g('x' 'y', fr'z', '\\xAB', 1E+5, .50)"
    assert hashes("a.py", before) == hashes("a.py", 'def f():\n  (a,) = g("xy", rf"z", "\\xab", 1e5, 0.5)')


def test_a_real_formatter_changes_no_hash():
    narrow = ["--line-length", "50", "--config", "format.quote-style='single'"]
    for path in sorted(Path(knowld.__file__).parent.glob("code/*.py")):
        source = path.read_text()
        command = [sys.executable, "-m", "ruff", "format", "--isolated", *narrow, "-"]
        formatted = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
        assert hashes("a.py", formatted) == hashes("a.py", source)


def test_files_that_cannot_be_outlined():
    assert outline("a.txt", b"def f(): ...") is None
    assert outline("a.py", b"\0\xff") is None
    assert outline("a.py", b"x = 1\n" * 200_000) is None
    broken = outline("a.py", b"def good(): ...\ndef bad(:\n\xff")
    assert ([s.name for s in broken.symbols], broken.complete) == (["good"], False)
    assert outline("a.js", b"x = " + b"[" * 20_000 + b"]" * 20_000).complete


@pytest.mark.parametrize("value", [b"correct horse battery", b"hUnt3r2!x"])
def test_a_default_value_that_may_be_secret_is_left_out_of_the_signature(value):
    [symbol] = outline("a.py", b"def f(password='%b'): ..." % value).symbols
    assert symbol.signature == 'def f(password="…")'


def test_locators():
    assert split_locator("symbol://src/a.py#Cart.total") == ("src/a.py", "Cart.total")
    assert split_locator("src/a.py#load") == ("src/a.py", "load")
    assert split_locator("file://C#/notes.md") == ("C#/notes.md", "")
