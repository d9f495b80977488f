"""One namespace of a publication, with a column for each product and the remarks once."""

from urllib.parse import quote

from matrix.formats.markdown import anchored_name, page, table, text
from matrix.model.claims import UNNAMED, Verdict
from matrix.site.links import link, path_of, switch
from matrix.site.publications import Publication
from matrix.site.support_table import banner, fact_list
from matrix.site.vendor_words import is_quoted, said_once, shared_remarks, side_lines
from matrix.site.views import TableView
from matrix.tables.published import PublishedTable
from matrix.wording.catalogue import labelled, listing, say
from matrix.wording.claims import provenance
from matrix.wording.remarks import SAME_AS_CPU

_NOT_STATED = "·"


class PublishedPages:
    """A publication's pages in one language. `views` has its targets, by chip family."""

    def __init__(self, publication: Publication, views: dict[str, TableView], language: str) -> None:
        self._publication, self._views, self._language = publication, views, language
        self._names = {
            family: publication.table(family, language).target.product or say(language, "claim.any_product")
            for family in publication.targets
        }

    def page(self, namespace: str) -> str:
        language, apis = self._language, self._publication.pages[namespace]
        stem, stated = self._publication.stem(namespace), {api: self._stated(api) for api in apis}
        verdicts = {
            api: {family: one.claim(api, one.target.product).verdict for family, one in own.items()}
            for api, own in stated.items()
        }
        columns = self._columns(list(verdicts.values()))
        quoted = {api for api, own in stated.items() if any(is_quoted(one, api, language) for one in own.values())}
        titles = [f'<span class="product">{text(self._names[family])}</span>' for family in columns]
        if len(columns) == 1:
            titles = [say(language, "column.verdict")]
        lines = [
            [
                anchored_name(api),
                *(self._verdict(verdicts[api], family) for family in columns),
                self._remarks(api, verdicts[api], columns, bool(quoted) and api not in quoted),
            ]
            for api in apis
        ]
        legend = ["claim.dash", "claim.quoted" if quoted else "claim.reworded"]
        legend += ["claim.not_stated"] * any(_NOT_STATED in line for line in lines)
        return page(
            namespace,
            switch(language, stem),
            published_banner(self._publication, language),
            fact_list(self._facts(namespace, columns), language),
            "> " + "<br>".join(text(say(language, key)) for key in legend),
            table([say(language, "column.api"), *titles, say(language, "column.remarks")], lines),
            unsearched=True,
        )

    def _stated(self, api: str) -> dict[str, PublishedTable]:
        edition = self._publication.edition_for(api, self._language)
        return {family: one for family, one in edition.items() if api in one.stated_apis}

    def _columns(self, rows: list[dict[str, Verdict]]) -> list[str]:
        """A product gets a column if most rows name it, or if it is an exception on a page that mostly names none."""
        rows = list(filter(None, rows))
        named = {family: [row for row in rows if family in row] for family in self._names}
        chosen = [family for family, own in named.items() if 2 * len(own) >= len(rows)]
        if UNNAMED in chosen:
            differing = (family for family, own in named.items() if any(len(set(row.values())) > 1 for row in own))
            chosen = list(dict.fromkeys([UNNAMED, *chosen, *differing]))
        return chosen or [family for family, own in named.items() if own]

    def _verdict(self, verdicts: dict[str, Verdict], family: str) -> str:
        found = verdicts.get(family) or verdicts.get(UNNAMED)
        if not found and family == UNNAMED and len(shared := set(verdicts.values())) == 1:
            (found,) = shared  # The page has one verdict, and its remarks are by product.
        return say(self._language, f"verdict.{found}") if found else _NOT_STATED

    def _remarks(self, api: str, verdicts: dict[str, Verdict], columns: list[str], among_quotes: bool) -> str:
        language, names = self._language, self._names
        edition = self._publication.edition_for(api, language)
        lines = shared_remarks(((names[family], edition[family]) for family in verdicts), api, language)
        if lines and among_quotes:
            lines[-1] += f" <small>{say(language, 'claim.our_words')}</small>"
        for verdict in () if UNNAMED in verdicts and UNNAMED in columns else Verdict:
            if others := [
                names[family] for family, own in verdicts.items() if own is verdict and family not in columns
            ]:
                products = f"<b>{text(listing(language, others))}</b>"
                lines.append(labelled(language, products, say(language, f"verdict.{verdict}")))
        about = list(verdicts) or [family for family in columns if family in edition] or list(edition)
        sides = said_once([(names[family], side_lines(edition[family], api, language)) for family in about], language)
        notes = said_once([(names[family], self._notes(api, family)) for family in about], language)
        # A dash is the vendor's way to say that the API matches the native one, whatever else is said beside it.
        plain = [SAME_AS_CPU] if verdicts else []
        return "<br>".join(filter(None, [" ".join(["<br>".join(lines or plain), *sides]).strip(), *notes]))

    def _notes(self, api: str, family: str) -> list[str]:
        label = say(self._language, "explorer.notes")
        return [text(f"{label}: {note}") for note in self._views[family].notes.texts(api, self._language)]

    def _facts(self, namespace: str, columns: list[str]) -> dict[str, str]:
        language, target = self._language, self._publication.tables[0].target
        here, explorer = path_of(language, self._publication.stem(namespace)), path_of(language, "explorer")
        products = (
            link(
                self._names[family] if family else say(language, "claim.unnamed"),
                here,
                explorer,
                f"target={self._views[family].slug}&namespace={quote(namespace)}",
            )
            for family in columns
        )
        return {
            "versions": text(f"{target.framework} {target.version}"),
            "explorer.title": listing(language, products),
        }


def published_banner(publication: Publication, language: str) -> str:
    """Credit each edition, because a page takes from another language the rows that its own lacks."""
    credits = (provenance(table.claims, language, table.edition) for table in publication.tables)
    return banner("\n".join(dict.fromkeys(credits)))
