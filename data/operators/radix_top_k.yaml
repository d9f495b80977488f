# Products and dtypes as published in CANN ops-math, math/radix_top_k.
name: RadixTopK
api: torch.topk
products:
  Ascend 950PR/Ascend 950DT: false
  Atlas A3 训练系列产品/Atlas A3 推理系列产品: true
  Atlas A2 训练系列产品/Atlas A2 推理系列产品: true
  Atlas 200I/500 A2 推理产品: false
  Atlas 推理系列产品: false
  Atlas 训练系列产品: false
function: |
  - 算子功能：沿dim找出x中最大（或最小）的k个数，连同它们的位置一起给出。k本身是一个输入Tensor。
  - 计算公式：

    $$
    \text{values}_j = x_{\text{indices}_j}, \quad 0 \le j < k
    $$
parameters:
  - {name: x, role: input, description: 候选数据，1至8维。, dtypes: [FLOAT16, BFLOAT16], formats: [ND]}
  - {name: k, role: input, description: 0维Tensor，要取几个；不小于0，不超过dim轴的长度。, dtypes: [INT32, INT64], formats: [ND]}
  - {name: values, role: output, description: 取出的数，类型同x；dim轴长度为k，其余各轴同x。, dtypes: [FLOAT16, BFLOAT16], formats: [ND]}
  - {name: indices, role: output, description: 这些数在dim轴上的位置，shape同values。, dtypes: [INT32, INT64], formats: [ND]}
  - {name: sorted, role: attribute, description: 可选，结果是否排好序；默认True。, dtypes: [Bool]}
  - {name: dim, role: attribute, description: 可选，沿哪个轴查找，负数从末尾数起；默认-1。, dtypes: [Int]}
  - {name: largest, role: attribute, description: 可选，True取最大，False取最小；默认True。, dtypes: [Bool]}
  - {name: indices_dtype, role: attribute, description: 可选，indices的类型：DT_INT32(3)或DT_INT64(9)；默认前者。, dtypes: [Int]}
constraints: 无
