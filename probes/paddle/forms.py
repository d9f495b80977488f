"""Which simpler APIs an API is a form of. A form takes their samples, their judge and their restrictions."""

from collections.abc import Iterator

from probes.paddle.inventory import resolve


def forms(api: str) -> Iterator[str]:
    """Yield the API, the function that it is a method of, and then the same for its out-of-place form."""
    for form in (api, api.removesuffix("_")) if not api.endswith("__") else (api,):
        yield form
        namespace, _, name = form.rpartition(".")
        if namespace in ("paddle.Tensor", "paddle.linalg"):
            yield f"paddle.{name}"
        if namespace == "paddle.Tensor":
            yield f"paddle.linalg.{name}"


def forms_and_aliases(api: str) -> list[str]:
    """Return the API's forms, and then the names under which `paddle` and `paddle.linalg` define the same functions."""
    found = list(forms(api))
    for function in filter(callable, [*map(resolve, found)]):
        names = (f"{namespace}.{getattr(function, '__name__', '')}" for namespace in ("paddle", "paddle.linalg"))
        found += [name for name in names if resolve(name) is function]
    return list(dict.fromkeys(found))
