"""Sphinx's settings for the manual. Build it with `sphinx-build -W docs site`; that needs no network."""

import os
import re
import shutil
from pathlib import Path

import pcs_drug

DOCS = Path(__file__).parent
INTERNAL = {"aligned", "apply", "fitted", "learn", "names_and_relatives", "on", "relatives_in", "shared_lines", "table"}

project = html_title = "pcs_drug"
release = pcs_drug.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon", "sphinx_copybutton"]
templates_path = ["_templates"]

myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_merge_streams = True
nb_output_stderr = "remove"  # progress bars
# For the notebooks' kernels: a study only warns of failed tasks, and figures need Jupyter's own backend.
os.environ["PYTHONWARNINGS"] = "error::UserWarning"
os.environ.pop("MPLBACKEND", None)

default_role = "py:obj"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False  # a type here may be a shape, such as (lines, drugs)
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_js_files = ["manual.js"]
html_show_copyright = False
html_copy_source = False
copybutton_exclude = ".gp, .go"


def copy_notebooks(app):
    """Sphinx reads only what is under docs/."""
    shutil.rmtree(DOCS / "notebooks", ignore_errors=True)
    shutil.copytree(DOCS.parent / "notebooks", DOCS / "notebooks", ignore=shutil.ignore_patterns(".*", "*.pcs"))


def as_glossary(page):
    """Turn the table of terms into Sphinx's glossary, whose entries come first in a search."""
    entries = []
    for terms, meaning in re.findall(r"^\| \*\*(.*?)\*\* \| (.*) \|$", page, re.MULTILINE):
        entries.append("\n".join([*terms.split("**, **"), f"  {meaning}"]))
    return page.partition("|")[0] + "```{glossary}\n" + "\n\n".join(entries) + "\n```\n"


def adapt(app, name, source):
    """The pages are written for a plain Markdown viewer. Point their links at the copies, and derive the sidebar."""
    source[0] = source[0].replace("../notebooks/", "notebooks/").replace("](../docs/", "](../")
    if name == "glossary":
        source[0] = as_glossary(source[0])
    if name == "index":
        for caption, text in re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", source[0], re.MULTILINE):
            if pages := re.findall(r"^- \[.*?\]\((.*?)\.\w+\)", text, re.MULTILINE):
                source[0] += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", *pages, "```\n"])


def skip_plumbing(app, what, name, member, skip, options):
    """Leave out what scikit-learn or Python gave a class, and the methods that only the engine calls."""
    module = getattr(getattr(member, "fget", member), "__module__", None) or ""
    ours = module.startswith("pcs_drug") and not name.endswith(("_request", "pair_score"))
    return True if name in INTERNAL or not ours else None


def setup(app):
    app.connect("autodoc-skip-member", skip_plumbing)
    app.connect("builder-inited", copy_notebooks, priority=100)
    app.connect("source-read", adapt)
