import importlib
import sys
import tempfile
from pathlib import Path

SUITES = ["page", "interfaces", "tiny", "service", "uploads"]  # and `quality`, which needs downloads and ten minutes

for suite in sys.argv[1:] or SUITES:
    print(f"\n## {suite}\n\n| What | Measured | Target | |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for figure in importlib.import_module(f"benchmarks.{suite}").measure(Path(folder)):
            print(figure, flush=True)
