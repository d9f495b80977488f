"""Which pages there are, where each goes, and the navigation over them."""

import posixpath
import re
from pathlib import Path
from typing import Any

import yaml

from matrix.model.errors import UserError
from matrix.model.notes import Notes
from matrix.model.run import Run
from matrix.site import method_table, support_table
from matrix.site.markdown import GENERATED, page, table, text
from matrix.wording.catalogue import LANGUAGES, say
from matrix.wording.target import target_name, versions

NAVIGATION = "navigation.yml"
_HOME = {"zh": "index.md", "en": "en/index.md"}


def all_pages(runs: dict[Path, Run], notes: Notes, manual: list[str]) -> dict[str, str]:
    """Each generated file's text, by its path in the site's folder."""
    files: dict[str, str] = {}
    navigation: list[Any] = []
    folders = _folders(runs)
    for language in LANGUAGES:
        (other,) = set(LANGUAGES) - {language}
        home = _HOME[language]
        section: list[Any] = [home]
        blocks = []
        for folder, run in folders.items():
            entries, rows_of_home = [], []
            layout = method_table if run.environment.classes else support_table
            for namespace, rows in run.by_namespace().items():
                path, twin = (f"{tongue}/{folder}/{_slug(namespace)}.md" for tongue in (language, other))
                files[path] = layout.table_page(
                    run, namespace, rows, notes, language, _link(say(other, "language"), path, twin)
                )
                entries.append({_label(namespace): path})
                rows_of_home.append([_link(namespace, home, path), layout.coverage(rows, language)])
            name = target_name(run.environment, language)
            section.append({_label(name): entries})
            header = [say(language, "home.page"), say(language, "coverage")]
            blocks += [
                f"## {text(name)}",
                text(versions(run.environment, language)),
                table(header, rows_of_home),
            ]
        lead = f"{say(language, 'home.lead')} {_link(say(other, 'language'), home, _HOME[other])}"
        files[home] = page(say(language, "home.title"), lead, *(blocks or [say(language, "home.empty")]))
        navigation.append({say(language, "language"): section})
    if manual:
        navigation.append({say("en", "manual"): manual})
    files[NAVIGATION] = f"# {GENERATED}\n" + yaml.safe_dump({"nav": navigation}, allow_unicode=True, width=200)
    return files


def _folders(runs: dict[Path, Run]) -> dict[str, Run]:
    """A run's pages are named after its file, which tells apart two runs of one chip."""
    owners: dict[str, Path] = {}
    for path in runs:
        if (first := owners.setdefault(_slug(path.stem, keep="."), path)) != path:
            raise UserError(f"{first} and {path} would share their pages. Rename one.")
    return {folder: runs[path] for folder, path in owners.items()}


def _slug(name: str, keep: str = "") -> str:
    return re.sub(rf"[^\w{keep}]+", "-", name).strip("-.") or "-"


def _link(label: str, source: str, target: str) -> str:
    return f"[{text(label)}]({posixpath.relpath(target, posixpath.dirname(source) or '.')})"


def _label(words: str) -> str:
    """Themes put navigation labels into the page unescaped."""
    return re.sub(r"""[&<>"']""", lambda match: f"&#{ord(match[0])};", words)
