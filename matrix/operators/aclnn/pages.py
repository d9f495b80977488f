"""Reads an aclnn page: its prototypes, its products, and each parameter's dtypes and ranks on each family."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser

from matrix.formats.pipe_rows import split_row
from matrix.model.kernels import FAMILIES
from matrix.model.products import families
from matrix.operators.aclnn import page_wording as wording
from matrix.operators.aclnn.page_wording import Change, Rule
from matrix.operators.aclnn.prototypes import SUFFIX, Declared, prototypes

_TERM = re.compile("<term>(.*?)</term>")
_TABLE = re.compile(r"<table\b(?s:.*?)</table>|(?:^[ \t]*\|.*\n)+", re.MULTILINE)
_BULLET = re.compile(r"\s*[-*] +[*`]*(\w+)[*`]* *[(（]([^()（）]*(?:入|出)[^()（）]*)[)）][*： :]*(.*)")
_COLUMN = "<column>"
_DTYPE_HEADERS = ("数据类型", "dtype")


@dataclass
class Row:
    """What the page says of one parameter before any product's exceptions."""

    direction: str
    dtypes: str
    ranks: str


@dataclass
class PageCall:
    parameters: list[Declared]
    support: dict[str, bool]
    rows: dict[str, Row] = field(default_factory=dict)
    rules: list[tuple[set[str], Rule]] = field(default_factory=list)
    ranks_vary: set[tuple[str, str]] = field(default_factory=set)

    def parameter_called(self, name: str) -> str:
        """Return the prototype's name for a row, which may leave out an ending such as `Optional`."""
        names = [parameter.name for parameter in self.parameters]
        longer = [one for one in names if one in (f"{name}Optional", f"{name}Out", f"{name}Ref")]
        return longer[0] if name not in names and len(longer) == 1 else name

    def is_output(self, name: str) -> bool | None:
        direction = self.rows[name].direction if name in self.rows else ""
        return "出" in direction if direction else None

    def ranks(self, name: str, family: str, seen: tuple[str, ...] = ()) -> frozenset[str] | None:
        if name not in self.rows or name in seen or (name, family) in self.ranks_vary:
            return None
        cell = self.rows[name].ranks
        leader = wording.followed_parameter(cell)
        return self.ranks(leader, family, (*seen, name)) if leader else wording.listed_ranks(cell)

    def dtypes(self, name: str, family: str, seen: tuple[str, ...] = ()) -> frozenset[str] | None:
        if name not in self.rows or name in seen:
            return None
        cell = self.rows[name].dtypes
        leader = wording.followed_parameter(cell)
        dtypes = self.dtypes(leader, family, (*seen, name)) if leader else wording.listed_dtypes(cell)
        relevant = [(scope, rule) for scope, rule in self.rules if rule.is_about(name)]
        for scope, rule in relevant:
            is_exclusive = rule.change is Change.RESERVE or (rule.change is Change.ADD and rule.parameters)
            if dtypes and is_exclusive and family not in scope:
                dtypes -= rule.dtypes  # A table often lists what only some products have in addition.
        own = [rule for scope, rule in relevant if family in scope]
        if any(rule.change is Change.UNKNOWN for rule in own):
            return None
        if len({rule.dtypes for rule in own if rule.change is Change.REPLACE and rule.parameters}) > 1:
            return None  # Two lists for one parameter must each hold under some condition.
        for rule in own:
            dtypes = _changed(dtypes, rule)
        combined = frozenset[str]().union(*(rule.dtypes for rule in own if rule.change is Change.COMBINE))
        # Tables of combinations may cover only some modes, so they can confirm a list but cannot shorten it.
        return dtypes if dtypes and (not combined or dtypes <= combined) else None

    def note(self, scope: set[str], text: str, subject: frozenset[str]) -> None:
        """Record a product's sentences. Those that name no parameter are about `subject`, or else about all."""
        names = [parameter.name for parameter in self.parameters]
        typed = {parameter.name for parameter in self.parameters if parameter.kind.has_dtype}
        for rule in wording.rules(text, names):
            named = rule.parameters or subject
            if rule.change in (Change.UNKNOWN, Change.SOMETIMES):
                # A sentence about one setting, such as `mode=1`, leaves the dtypes of the other settings as they are.
                settings = wording.names_in(" ".join(re.findall(r"(\w+) *= *\d", text, re.ASCII)), names)
                named = (rule.parameters & (typed | settings)) | subject
            self.rules.append((scope, rule._replace(parameters=named)))
        if wording.mentions_ranks(text):
            varying = wording.names_in(text, names) | subject or names
            self.ranks_vary.update((name, family) for name in varying for family in scope)


def _changed(dtypes: frozenset[str] | None, rule: Rule) -> frozenset[str] | None:
    if rule.change is Change.REPLACE and rule.parameters:
        # A list that shares nothing with the table's may be meant in addition to it.
        return None if dtypes and dtypes.isdisjoint(rule.dtypes) else rule.dtypes
    if dtypes and rule.change is Change.SOMETIMES:
        return dtypes if rule.dtypes <= dtypes else None
    if dtypes is None or rule.change in (Change.RESERVE, Change.COMBINE):
        return dtypes
    if rule.change is Change.REMOVE:
        return dtypes - rule.dtypes
    if rule.change is Change.ONLY_THEN:
        return dtypes | rule.dtypes
    if rule.change is Change.ADD:
        return dtypes | rule.dtypes if rule.parameters or rule.dtypes <= dtypes else None
    # A list that names no parameter is about those that hold the data, and not about an index or a mask.
    if rule.dtypes <= dtypes:
        return rule.dtypes
    return dtypes if dtypes <= rule.dtypes or dtypes.isdisjoint(rule.dtypes) else None


def read_page(text: str) -> dict[str, PageCall]:
    """Return the calls whose prototypes the page gives."""
    text = re.sub(r"<!--.*?-->", "", text.replace("\r\n", "\n"), flags=re.DOTALL)
    _, *parts = re.split(r"(?m)^ {0,3}(?:##|###(?= +acl)) +(.*)$", text)
    sections = [(title.strip(), body) for title, body in zip(parts[::2], parts[1::2], strict=True)]
    support = _support("".join(body for title, body in sections if "产品支持" in title or "支持的产品" in title))
    calls = {name: PageCall(parameters, support) for name, parameters in prototypes(text).items()}
    described = [(title, body) for title, body in sections if SUFFIX.casefold() in title.casefold()]
    for number, (name, call) in enumerate(calls.items()):
        bodies = [body for title, body in described if title.casefold() == f"{name}{SUFFIX}".casefold()]
        if not bodies and len(described) == len(calls):  # The heading misspells the call's name.
            bodies = [described[number][1]]
        bodies = bodies or [body for title, body in sections if title == name]
        if bodies:
            _read_parameters(call, re.split(r"(?m)^[-*# ]*返回值", bodies[0])[0])
        for title, body in sections:
            if title.startswith("约束"):
                _read_prose(call, _TABLE.sub(_as_condition, body))
    return calls


def _support(section: str) -> dict[str, bool]:
    support: dict[str, bool] = {}
    for line in section.split("\n"):
        product, *rest = re.split("[|：]", _plain(line).strip("|-* "))
        answer = "".join(rest)
        if (refused := re.search("不支持|[×✗xX]", answer)) or re.search("支持|[√✓]", answer):
            for family in families(product).intersection(FAMILIES):  # Several products can share a family's chip.
                support[family] = support.get(family, False) or not refused
    return support


def _plain(markup: str) -> str:
    text = re.sub(r"\[([^\[\]]*)\]\([^()]*\)|`|\\", r"\1", re.sub(r"<(?:br|/li|/p)\b[^<>]*>", " ", markup))
    return " ".join(html.unescape(re.sub(r"</?[A-Za-z][^<>]*>", "", text)).split())


def _grid(table: str) -> list[list[str]]:
    if table.startswith("<"):
        return [[cell.inner_html or "" for cell in row.css("td, th")] for row in LexborHTMLParser(table).css("tr")]
    return [[cell.text for cell in split_row(line)] for line in table.splitlines()]


def _by_column(header: list[str], row: list[str]) -> list[tuple[str, str]]:
    """Pair each title with its cell. In a row with merged cells, each title gets the whole row as a condition."""
    if len(row) == len(header):
        return list(zip(header, row, strict=True))
    return [(title, "场景" + " ".join(row).replace("。", "。场景").replace("</li>", "。场景")) for title in header]


def _as_condition(table: re.Match[str]) -> str:
    """Turn a table of combinations into lines about the product that it stands under.

    Where the columns are named after parameters, a line gives a column's dtypes. Otherwise no line is understood.
    """
    products, *cells = _grid(table[0]) or [[]]
    if any(_TERM.search(title) for title in products):  # Each product has a column of sentences.
        return "".join(
            f"\n{' '.join(title.split())}：{_plain(cell.replace('</li>', '。'))}\n"
            for row in cells
            for title, cell in _by_column(products, row)
            if _TERM.search(title)
        )
    header, *rows = [list(map(_plain, row)) for row in _grid(table[0])] or [[]]
    is_by_parameter = len(header) > 1 and all(re.match("[a-z]", title) for title in header)
    if is_by_parameter and "<term>" not in table[0] and all(len(row) == len(header) for row in rows):
        return "".join(f"\n{' ' * 40}{_COLUMN}{'：'.join(column)}\n" for column in zip(header, *rows, strict=True))
    return "".join(f"{' ' * 40}场景支持 {' '.join(' '.join(row).split())}\n" for row in _grid(table[0]))


def _read_parameters(call: PageCall, section: str) -> None:
    def read_table(table: re.Match[str]) -> str:
        header, *rows = _grid(table[0]) or [[]]
        titles = [_plain(cell) for cell in header]
        if len(titles) < 3 or not titles[0].startswith("参数") or "输入" not in titles[1]:
            return _as_condition(table)
        for row in rows:
            _read_row(call, titles, row)
        return ""

    _read_prose(call, _TABLE.sub(read_table, section))


def _read_row(call: PageCall, titles: list[str], row: list[str]) -> None:
    if len(row) < 3 or not (named := re.match(r"\w+", _plain(row[0]).strip("*"), re.ASCII)):
        return
    # In a row with a missing or an extra cell, it is not known which column each cell belongs to.
    cells = dict(zip(titles, map(_plain, row), strict=True)) if len(row) == len(titles) else {}
    dtypes = next((cell for title, cell in cells.items() if title in _DTYPE_HEADERS), "")
    ranks = next((cell for title, cell in cells.items() if title.startswith(("维度", "shape"))), "")
    if not set(titles) & set(_DTYPE_HEADERS):
        dtypes, ranks = wording.cells_in_prose(_plain(row[2].partition("<term>")[0]))
    name = call.parameter_called(named[0])
    call.rows.setdefault(name, Row(_plain(row[1]), dtypes, ranks))
    for cell in row[2:]:
        for item in re.split(r"<li\b[^<>]*>|<br */?>", cell):
            for scope, text in _by_product(item):
                call.note(scope, text, frozenset([name]))


def _by_product(line: str) -> Iterator[tuple[set[str], str]]:
    """Yield the families of each run of product names in a line, and the text that is about them."""
    before, *parts = re.split(r"((?:<term>.*?</term>[、，,/和与或及 ]*)+)", line)
    for products, text in zip(parts[::2], parts[1::2], strict=True):
        scope = {family for product in _TERM.findall(products) for family in families(product)}
        # Words before the products, such as "except" or a mode's name, can change what the rest means.
        lead = re.split("[。；]", _plain(before))[-1].strip("-* ")
        yield (set(FAMILIES) if re.search("除|非", lead) else scope), f"{lead} {_plain(text)}"


def _read_prose(call: PageCall, text: str) -> None:
    """Read nested bullets. A product, a parameter or a condition in one also holds for the bullets under it."""
    names = [parameter.name for parameter in call.parameters]
    above: list[tuple[int, set[str], frozenset[str], str]] = []
    for line in filter(str.strip, text.expandtabs(4).split("\n")):
        indent = len(line) - len(line.lstrip())
        above = [parent for parent in above if parent[0] < indent]
        _, scope, subject, condition = above[-1] if above else (0, set[str](), frozenset[str](), "")
        if line.strip().startswith(_COLUMN):
            title, _, cells = line.partition("：")
            if dtypes := wording.dtypes_in(cells):
                named = frozenset(map(call.parameter_called, re.findall(r"\w+", title, re.ASCII))).intersection(names)
                call.rules.append((scope, Rule(Change.COMBINE if named else Change.UNKNOWN, named, dtypes)))
            continue
        if "<term>" not in line and not scope:  # Some pages do not mark up the names of products.
            line = re.sub(r"^([-* ]*)((?:Atlas|Ascend|昇腾)[^：:，。]*)(?=[：:])", r"\1<term>\2</term>", line)
        if (bullet := _BULLET.match(line)) and bullet[1] in names:
            subject, line = frozenset([bullet[1]]), bullet[3]
            description = _plain(line.partition("<term>")[0])
            call.rows.setdefault(bullet[1], Row(bullet[2], *wording.cells_in_prose(description)))
        parts = list(_by_product(line)) or [(scope, _plain(line))]
        for scope, sentences in parts:
            if scope:
                call.note(scope, condition + sentences.replace("。", f"。{condition}"), subject)
        heading = parts[-1][1].strip("-*：: ")
        if heading and not bullet:
            if wording.is_conditional(heading):
                condition = "场景"
            else:
                subject = wording.names_in(heading, names) or subject
        above.append((indent, scope, subject, condition))
