"""Where the static files and templates are, and the import map that names the browser libraries."""

import json
from pathlib import Path

import neuroplay

PACKAGE = Path(neuroplay.__file__).parent
ROOT = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parents[1]  # a wheel, or a checkout
STATIC, TEMPLATES = ROOT / "static", ROOT / "templates"

LIBRARIES = {
    "preact": "preact/preact.mjs",
    "preact/hooks": "preact/hooks.mjs",
    "htm": "htm/htm.mjs",
    "modern-screenshot": "modern-screenshot/index.mjs",
    "uplot": "uplot/uPlot.esm.js",
}


def import_map(prefix: str) -> str:
    return json.dumps({"imports": {name: f"{prefix}/static/vendor/{path}" for name, path in LIBRARIES.items()}})
