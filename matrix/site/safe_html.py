"""People's Markdown as HTML for the site: its formatting and formulas, and never its scripts."""

import html
import re
import textwrap
from typing import Any
from xml.etree import ElementTree

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from selectolax.lexbor import LexborHTMLParser

from matrix.formats.markdown import text

_KEPT_TAGS = {"br", "p", "b", "i", "em", "strong", "code", "sup", "sub", "ul", "ol", "li"}
_KEPT_TAGS |= {"table", "thead", "tbody", "tr", "th", "td"}
_DROPPED_TAGS = {"term", "col", "colgroup", "a", "span", "font", "div"}  # Their content is kept.


def _formula(latex: str, options: dict[str, Any]) -> str:
    from latex2mathml.converter import convert_to_element  # This is slow to import, and formulas are rare.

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
    """Keep only absolute links, because a relative one points into its author's repository."""
    target = tokens[position].attrs["href"]
    return f'<a href="{html.escape(target)}">' if target.startswith(("https://", "http://")) else "<a>"


def _parser(**options: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", options).enable("table")
    parser.use(dollarmath_plugin, renderer=_formula, double_inline=True, allow_labels=False)
    parser.add_render_rule("html_inline", _raw_html)
    parser.add_render_rule("html_block", _raw_html)
    parser.add_render_rule("link_open", _link_open)
    parser.add_render_rule("image", lambda renderer, tokens, position, *_: html.escape(tokens[position].content))
    return parser


_PAGE_PARSER = _parser()
# In a remark each line stands alone, and none is a heading, a rule or the definition of a link.
_REMARK_PARSER = _parser(breaks=True).disable(["heading", "lheading", "hr", "code", "reference", "html_block"])


def safe_html(markdown: str) -> str:
    """Return one block of HTML, which the site's own Markdown leaves unchanged."""
    return f'<div class="authored">\n{_PAGE_PARSER.render(markdown)}</div>'


def safe_line(markdown: str) -> str:
    """Return one line of HTML for a cell of a Markdown table, where text between tags is read as Markdown again."""
    rendered = _REMARK_PARSER.render(_with_lists_ended(textwrap.dedent(markdown))).replace(">\n<", "><")
    # A tag that was left open, or one that closes nothing, must not reach the table around the cell.
    body = LexborHTMLParser(f"<body>{rendered}").body
    balanced = (body and body.inner_html) or ""
    balanced = re.sub(r"<a>(.*?)</a>", r"\1", balanced, flags=re.DOTALL).replace("</div>", "").strip()
    balanced = re.sub(r"<div[^>]*>", "", balanced)
    if balanced.count("<p>") == 1 and (only := re.fullmatch(r"<p>(.*)</p>", balanced, re.DOTALL)):
        balanced = only[1]
    return re.sub(r"(<code[^>]*>)([^<]*)|(<[^>]*>)|([^<]+)", _inert, balanced)


def _with_lists_ended(markdown: str) -> str:
    """End a list before a line that is not indented. Markdown would make that line a part of the last item."""

    def ended(found: re.Match[str]) -> str:
        return found[0] if found[1] else f"{found[0]}\n"

    item = r"(?:[-*+]|\d+[.)]) "
    return re.sub(rf"(?m)(^```(?s:.*?)^```)|^(?: +|{item}).*\n(?=\S)(?!{item})", ended, markdown)


def _inert(piece: re.Match[str]) -> str:
    code_tag, code, tag, words = piece.groups()
    if code_tag:
        lines = html.unescape(code).rstrip("\n").split("\n")
        return "<code>" + "<br>".join(map(_literal, lines))
    if tag:
        return re.sub(r'(?<==")[^"]*', lambda value: re.sub(r"[^\w&;#:/.%?= -]|(?<=\W)_", _reference, value[0]), tag)
    return _literal(html.unescape(words).strip("\n").replace("\n", " "))


def _literal(words: str) -> str:
    """Escape words and keep the spaces around them. A name between colons is an emoji to some builders."""
    escaped = re.sub(r"\S(.*\S)?", lambda inner: text(inner[0]), re.sub(r"[^\S ]", " ", words))
    return re.sub(r":(?=[\w+-]+:)", _reference, escaped)


def _reference(character: re.Match[str]) -> str:
    return f"&#{ord(character[0])};"
