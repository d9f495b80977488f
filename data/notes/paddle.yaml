# The PRs that gave PIR values their methods, as Paddle's maintainers credited them at commit 5fb978f.
# The first rule that covers a member wins.
- {pr: 60515, classes: &pir [OpResult, Value], names: [T]}
- {pr: 58106, classes: *pir, names: [__add__, __radd__, __sub__, __rsub__, __mul__, __rmul__]}
- {pr: 57997, classes: *pir, names: [__div__, __rdiv__, __truediv__, __rtruediv__]}
- {pr: 58219, classes: *pir, names: [__floordiv__, __matmul__, __mod__, __pow__, __rpow__]}
- {pr: 58343, classes: *pir, names: ["__[gl][et]__", __ne__, __and__, __or__, __xor__, __invert__]}
- {pr: 58896, classes: *pir, names: [__eq__]}
- {pr: 60166, classes: *pir, names: [__neg__]}
- {pr: 58042, classes: *pir, names: [dim, item, ndim, ndimension, place]}
- {pr: 58026, classes: *pir, names: [astype]}
- {pr: 59115, classes: *pir, names: [clone]}
- {pr: 59220, classes: *pir, names: [append]}
- {pr: 59300, classes: *pir, names: [cpu, cuda]}
- {pr: 57857, classes: *pir, members_of: paddle.tensor.tensor_method_func}
