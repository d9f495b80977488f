# Your own words for a row. They survive `probe` and `render`.
#
# - api: torch.repeat_interleave
#   product: Atlas A2 训练系列产品
#   zh: fp64输入请先转为fp32
#   en: Cast fp64 inputs to fp32 first
