# Workarounds on Ascend, which `check` prints beside a finding. None was measured on a chip.

- api: torch.hann_window
  product: npu
  zh: 请传入dtype=torch.float32，或在CPU上生成窗口后再移到NPU
  en: Pass dtype=torch.float32, or make the window on the CPU and move it

- api: torch.hamming_window
  product: npu
  zh: 请传入dtype=torch.float32，或在CPU上生成窗口后再移到NPU
  en: Pass dtype=torch.float32, or make the window on the CPU and move it

- api: torch.blackman_window
  product: npu
  zh: 请传入dtype=torch.float32，或在CPU上生成窗口后再移到NPU
  en: Pass dtype=torch.float32, or make the window on the CPU and move it

- api: torch.bartlett_window
  product: npu
  zh: 请传入dtype=torch.float32，或在CPU上生成窗口后再移到NPU
  en: Pass dtype=torch.float32, or make the window on the CPU and move it

- api: torch.Tensor.double
  product: npu
  zh: 若结果为fp32而又需要fp64，请用.cpu().double()在CPU上计算
  en: Where this gives fp32 and you need fp64, compute on the CPU with .cpu().double()

- api: torch.Tensor.contiguous
  product: npu
  zh: 若channels_last被拒绝，去掉memory_format参数即可，数值不变
  en: If channels_last is refused, leave memory_format out. The values stay the same

- api: torch.Tensor.to
  product: npu
  zh: 若channels_last被拒绝，去掉memory_format参数即可；需要fp64时请在CPU上转换并计算
  en: If channels_last is refused, leave memory_format out. If you need fp64, cast and compute on the CPU

- api: torch.Tensor.to
  product: Atlas A2 训练系列产品
  zh: fp8权重请先在CPU上转为bf16，再移到NPU
  en: Cast fp8 weights to bf16 on the CPU before you move them

- api: torch.Tensor.__rshift__
  product: Atlas A2 训练系列产品
  zh: 不支持0维的other。这来自公开报告（triton-ascend的472号issue），未经实测：算子会崩溃（507018）。请改用Python整数
  en: A 0-d other is not supported. That is from a public report (triton-ascend issue 472) of a crash with 507018, and was not measured. Shift by a Python int

- api: torch.Tensor.bitwise_right_shift
  product: Atlas A2 训练系列产品
  zh: 不支持0维的other。这来自公开报告（triton-ascend的472号issue），未经实测：算子会崩溃（507018）。请改用Python整数
  en: A 0-d other is not supported. That is from a public report (triton-ascend issue 472) of a crash with 507018, and was not measured. Shift by a Python int

- api: torch.bitwise_right_shift
  product: Atlas A2 训练系列产品
  zh: 不支持0维的other。这来自公开报告（triton-ascend的472号issue），未经实测：算子会崩溃（507018）。请改用Python整数
  en: A 0-d other is not supported. That is from a public report (triton-ascend issue 472) of a crash with 507018, and was not measured. Shift by a Python int
