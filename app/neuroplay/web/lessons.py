"""Lessons: Markdown with equations and the model's real source, rendered on the server."""

import inspect
import pkgutil
import re
import textwrap
from functools import cache
from html import escape
from typing import Any

import latex2mathml.converter
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from neuroplay.web.assets import TEMPLATES


def mathml(latex: str, options: dict[str, Any]) -> str:
    return latex2mathml.converter.convert(latex, display="block" if options["display_mode"] else "inline")


def listing(content: str, language: str, attributes: str) -> str:
    """A fence marked `source` lists objects, one a line, such as neuroplay_models.mlp:forward."""
    if language != "source":
        return escape(content)
    code = "\n".join(textwrap.dedent(inspect.getsource(pkgutil.resolve_name(name))) for name in content.split())
    coloured = highlight(code, PythonLexer(), HtmlFormatter(nowrap=True))
    return f'<pre class="source" tabindex="0"><code>{coloured}</code></pre>'


@cache
def sections(lab: str) -> list[str]:
    """The lesson's HTML, cut at each heading."""
    markdown = MarkdownIt("commonmark", {"highlight": listing, "html": False})
    text = (TEMPLATES / "lessons" / f"{lab}.md").read_text(encoding="utf-8")
    page: str = markdown.use(dollarmath_plugin, renderer=mathml).render(text)
    return [section for section in re.split(r"(?=<h2>)", page) if section]
