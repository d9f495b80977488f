"""Naming what a run was measured on."""

from matrix.model.run import Environment
from matrix.model.sheets import Sheet
from matrix.wording.catalogue import aside, listing, say


def product_name(environment: Environment, language: str) -> str:
    if environment.product == environment.chip:
        return environment.product
    return aside(language, environment.product, environment.chip)


def target_name(environment: Environment, language: str) -> str:
    subject = say(language, "methods.name") if environment.classes else product_name(environment, language)
    return f"{environment.framework} {environment.version} · {subject}"


def sheet_name(sheet: Sheet, language: str) -> str:
    """A claim is named as one."""
    environment = sheet.environment
    if not sheet.claims:
        return target_name(environment, language)
    subject = say(language, "methods.name") if environment.classes else environment.product or sheet.claims.title
    parts = (f"{environment.framework} {environment.version}".strip(), subject, say(language, "claim.name"))
    return " · ".join(filter(None, parts))


def versions(environment: Environment, language: str) -> str:
    stack = {environment.framework: environment.version} | environment.versions
    return listing(language, (f"{name} {version}" for name, version in stack.items()))
