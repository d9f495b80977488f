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
_DROPPED_TAGS = {"term", "col", "colgroup", "a", "span", "font", "div"}  # Their content is kept.


def _formula(latex: str, options: dict[str, Any]) -> str:
    try:
        root = convert_to_element(latex, display="block" if options["display_mode"] else "inline")
    except Exception:  # The converter's errors have no common base class.
        return f"<code>{html.escape(latex)}</code>"
    for element in root.iter():
        # The converter stores character references as text, which would be escaped a second time.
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
    """Keep only absolute links, because a relative one points into the operator's repository."""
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
    """Return one block of HTML, which the site's own Markdown leaves unchanged."""
    return f'<div class="authored">\n{_PARSER.render(markdown)}</div>'
