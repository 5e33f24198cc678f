"""Settings for `sphinx-build -W docs docs/_build`."""

import sys
from pathlib import Path

import evoprot

sys.path.insert(0, str(Path(__file__).parent))

project = "evoprot"
release = evoprot.__version__

extensions = ["myst_parser", "component_reference"]
exclude_patterns = ["_build"]
myst_heading_anchors = 3

html_theme = "furo"
html_title = f"evoprot {release}"
html_show_copyright = False
