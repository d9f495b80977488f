"""People's Markdown as HTML for the site: its formatting and formulas, and never its scripts."""

import html
import re
from typing import Any
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

_KEPT_TAGS = {"br", "p", "b", "i", "em", "strong", "code", "sup", "sub", "ul", "ol", "li"}
_KEPT_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}
_DROPPED_TAGS = {"term", "col", "colgroup", "a", "span", "font", "div"}  # their content stays


def _formula(latex: str, options: dict[str, Any]) -> str:
    try:
        root = convert_to_element(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # it has no common error class
        return f"<code>{html.escape(latex)}</code>"
    for element in root.iter():
        # It stores character references as text, which serialising would show as typed.
        element.text = element.text and html.unescape(element.text)
        element.attrib = {name: value for name, value in element.attrib.items() if name not in ("href", "style")}
    return ElementTree.tostring(root, encoding="unicode")


def _raw_html(renderer: Any, tokens: Any, position: int, options: Any, environment: Any) -> str:
    def piece(match: re.Match[str]) -> str:
        if match[0].startswith("<!--") or (match[2] or "").lower() in _DROPPED_TAGS:
            return ""
        if (match[2] or "").lower() not in _KEPT_TAGS:
            return html.escape(html.unescape(match[0]))
        spans = re.findall(r"""(rowspan|colspan)=["']?(\d+)""", match[0])
        return f"<{match[1]}{match[2]}" + "".join(f' {name}="{count}"' for name, count in spans) + ">"

    return re.sub(r"<!--.*?-->|<(/?)(\w+)\b[^<>]*>|[^<]+|<", piece, tokens[position].content, flags=re.DOTALL)


def _link_open(renderer: Any, tokens: Any, position: int, options: Any, environment: Any) -> str:
    """A relative link points into the operator's repository, not into this site."""
    target = tokens[position].attrs["href"]
    return f'<a href="{html.escape(target)}">' if target.startswith(("https://", "http://")) else "<a>"


_PARSER = (
    MarkdownIt("commonmark")
    .enable("table")
    .use(dollarmath_plugin, renderer=_formula, double_inline=True, allow_labels=False)
)
_PARSER.add_render_rule("html_inline", _raw_html)
_PARSER.add_render_rule("html_block", _raw_html)
_PARSER.add_render_rule("link_open", _link_open)
_PARSER.add_render_rule("image", lambda renderer, tokens, position, *_: html.escape(tokens[position].content))


def safe_html(markdown: str) -> str:
    """One raw block, which the site's own Markdown passes through."""
    return f'<div class="authored">\n{_PARSER.render(markdown)}</div>'
