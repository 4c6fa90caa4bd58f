"""python -m tests.bench [NAME...] [--data FOLDER] [--peer COMMAND] [--sizes N,N]"""

import argparse
import importlib
import shlex
from pathlib import Path

from tests.bench.kit import Bench

here = Path(__file__).parent
names = sorted(path.stem for path in here.glob("*.py") if "\ndef run(bench" in path.read_text())

parser = argparse.ArgumentParser(
    prog="python -m tests.bench", description="Measure knowld as its users meet it."
)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"some of: {', '.join(names)} (default: all)")
parser.add_argument("--data", type=Path, help="a folder with eval/*.json and cases/*.json")
parser.add_argument("--peer", type=shlex.split, help="Knowl's command line, to measure it in the same run")
parser.add_argument("--sizes", default="100,10000", help="store sizes in atoms (default: %(default)s)")
options = parser.parse_args()
if unknown := set(options.names) - set(names):
    parser.error(f"no benchmark is called {', '.join(unknown)}")

for name in options.names or names:
    module = importlib.import_module(f"tests.bench.{name}")
    print(f"\n## {name}: {module.__doc__.splitlines()[0]}\n", flush=True)
    with Bench(options.data, options.peer, [int(size) for size in options.sizes.split(",")]) as bench:
        module.run(bench)
