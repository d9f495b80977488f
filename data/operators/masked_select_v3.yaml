# Products and dtypes as published in CANN ops-math, conversion/masked_select_v3.
name: MaskedSelectV3
api: torch.masked_select
products:
  Ascend 950PR/Ascend 950DT: true
  Atlas A3 训练系列产品/Atlas A3 推理系列产品: true
  Atlas A2 训练系列产品/Atlas A2 推理系列产品: true
  Atlas 200I/500 A2 推理产品: false
  Atlas 推理系列产品: true
  Atlas 训练系列产品: true
  Kirin X90 处理器系列产品: true
  Kirin 9030 处理器系列产品: true
function: |
  - 算子功能：挑出self中mask为真的那些位置，按原有顺序排成一维张量。
parameters:
  - name: self
    role: input
    description: 被筛选的数据，可以是非连续Tensor。
    dtypes: &data [BFLOAT16, FLOAT16, FLOAT32, DOUBLE, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, BOOL]
    formats: [ND]
  - name: mask
    role: input
    description: 标记哪些位置要保留，可以是非连续Tensor。
    dtypes: [BOOL]
    formats: [ND]
  - name: out
    role: output
    description: 存放挑出的元素，须为连续Tensor。
    dtypes: *data
    formats: [ND]
remarks:
  - products: [Kirin X90 处理器系列产品, Kirin 9030 处理器系列产品]
    text: 不支持BFLOAT16。
constraints: |
  - 两个输入的shape要能互相广播。
  - out只有一维，长度按两个输入广播后的元素总数分配。
calls:
  - method: aclnn接口
    example: "[test_aclnn_masked_select](./examples/test_aclnn_masked_select.cpp)"
    description: 入口为[aclnnMaskedSelect](docs/aclnnMaskedSelect.md)。
