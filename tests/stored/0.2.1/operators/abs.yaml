name: Abs
api: torch.abs
plan: plan
products:
  Atlas A2 训练系列产品: true
  Atlas 训练系列产品: false
function: 计算绝对值：$y = |x|$
parameters:
  - {name: x, role: input, description: 输入。, dtypes: [FLOAT, FLOAT16], formats: [ND]}
remarks:
  - {products: [Atlas A2 训练系列产品], text: 不支持FLOAT。}
