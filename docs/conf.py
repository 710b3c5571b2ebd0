"""Sphinx builds these pages as a site: `make docs`."""

_PLUMBING = "games_begun, layer, metadata, observed, trail, transformed"

project = "Bonspiel"
extensions = ["myst_parser", "sphinx.ext.autodoc"]
html_theme, html_title, html_show_copyright = "furo", "Bonspiel", False
default_role = "code"
myst_heading_anchors = 3
autodoc_default_options = {"members": True, "member-order": "bysource", "exclude-members": _PLUMBING}
python_use_unqualified_type_names = True
autodoc_inherit_docstrings = False
