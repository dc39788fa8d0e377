"""Run the named groups of benchmarks, or all of them. A group is a module with `main()`.

After `commands`, `first_run` or `functions`, further words choose among its rows.
"""

import sys
from importlib import import_module
from pathlib import Path

from benchmarks.timing import HEADER

groups = sorted(path.stem[6:] for path in Path(__file__).parent.glob("bench_*.py"))
asked, rows = sys.argv[1:] or groups, []
if asked[0] in ("commands", "first_run", "functions") and not set(asked) <= set(groups):
    asked, rows = asked[:1], asked[1:]
if unknown := set(asked) - set(groups):
    raise SystemExit(f"No group {', '.join(unknown)}. Choose from {', '.join(groups)}.")
for group in asked:
    module = import_module(f"benchmarks.bench_{group}")
    header = getattr(module, "HEADER", HEADER)
    print(f"\n## {group}\n\n{header}\n{'|---' * (header.count('|') - 1)}|")
    module.main(*rows)
