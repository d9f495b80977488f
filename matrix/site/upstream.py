"""Where a framework documents an API."""

import functools
from urllib.parse import quote

_ON_ONE_PAGE = ("torch.nn.init.", "torch.special.", "torch.distributions.")


@functools.cache
def documentation(api: str, version: str) -> str:
    """Return the address of an API's page, if it has one. The browser fills in Paddle's `{language}` and `{suffix}`."""
    parts = api.split(".")
    if parts[-1].startswith("_") and not parts[-1].startswith("_foreach"):
        return ""
    if parts[0] == "paddle":
        name = "paddle/Tensor" if parts[1:2] == ["Tensor"] else quote("/".join(parts))
        return f"https://www.paddlepaddle.org.cn/documentation/docs/{{language}}/api/{name}_{{suffix}}.html"
    if parts[0] != "torch":
        return ""
    root = f"https://pytorch.org/docs/{quote('.'.join(version.split('.')[:2])) or 'stable'}"
    if shared := next((prefix for prefix in _ON_ONE_PAGE if api.startswith(prefix)), None):
        return f"{root}/{shared[6:]}html#{quote(api)}"
    if api in ("torch.Tensor", *(f"torch.Tensor.{name}" for name in ("T", "H", "mT", "mH"))):
        return f"{root}/tensors.html#{api}"
    if len(parts) > 2 and parts[-2][:1].isupper() and parts[-2] not in ("Tensor", "Optimizer"):
        return f"{root}/generated/{quote('.'.join(parts[:-1]))}.html#{quote(api)}"
    return f"{root}/generated/{quote(api)}.html"
