"""Settings for `sphinx-build -W docs docs/_build`."""

import sys
from pathlib import Path

import evoprot

sys.path.insert(0, str(Path(__file__).parent))

project = "evoprot"
release = evoprot.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.napoleon",
    "api_reference",
    "component_reference",
]
exclude_patterns = ["_build"]
myst_heading_anchors = 3

default_role = "code"  # Docstrings put names in single backticks, as Markdown does.
autodoc_typehints = "none"  # The docstrings give the types in words.
autodoc_default_options = {"undoc-members": True}
autosummary_generate = False
napoleon_attr_annotations = False  # They would show internal module paths.
napoleon_google_docstring = False
# These two keep an entry that explains several names, such as "include, exclude", in one piece.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False

html_theme = "furo"
html_title = f"evoprot {release}"
html_show_copyright = False
