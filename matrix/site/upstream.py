"""Where a framework documents an API."""

from urllib.parse import quote

_ON_ONE_PAGE = ("torch.nn.init.", "torch.special.", "torch.distributions.")
_TORCH = "https://pytorch.org/docs/{release}"


def documentation(api: str) -> str:
    """Return the address of an API's page, if it has one. Many APIs share it, since the browser fills in the blanks."""
    parts = api.split(".")
    if (parts[-1].startswith("_") and not parts[-1].startswith("_foreach")) or quote(api) != api:
        return ""
    if parts[0] == "paddle":
        name = "paddle/Tensor" if parts[1:2] == ["Tensor"] else "{path}"
        return f"https://www.paddlepaddle.org.cn/documentation/docs/{{language}}/api/{name}_{{suffix}}.html"
    if parts[0] != "torch":
        return ""
    if shared := next((prefix for prefix in _ON_ONE_PAGE if api.startswith(prefix)), None):
        return f"{_TORCH}/{shared[6:]}html#{{api}}"
    if api in ("torch.Tensor", *(f"torch.Tensor.{name}" for name in ("T", "H", "mT", "mH"))):
        return f"{_TORCH}/tensors.html#{{api}}"
    if len(parts) > 2 and parts[-2][:1].isupper() and parts[-2] not in ("Tensor", "Optimizer"):
        return f"{_TORCH}/generated/{{owner}}.html#{{api}}"
    return f"{_TORCH}/generated/{{api}}.html"
