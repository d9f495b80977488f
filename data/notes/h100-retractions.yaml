# These cells were misjudged by the probe that measured them. Delete a note once its cells are measured again.
- api: torch.Tensor.lu
  retracts: [fp32, fp64]
  product: NVIDIA H100 80GB HBM3
  version: 2.11.0
  zh: 探测工具误判了一个边界输入，修正后尚未在该芯片上重测
  en: The probe misjudged an edge input, and its fix has not been run on this chip

- api: torch.Tensor.topk
  retracts: [bf16, fp16, fp32, fp64, uint8, int8, int16, int32, int64]
  product: NVIDIA H100 80GB HBM3
  version: 2.11.0
  zh: 探测工具误判了一个边界输入，修正后尚未在该芯片上重测
  en: The probe misjudged an edge input, and its fix has not been run on this chip

- api: torch.fft.hfft2
  retracts: [fp16]
  product: NVIDIA H100 80GB HBM3
  version: 2.11.0
  zh: 探测工具误判了一个边界输入，修正后尚未在该芯片上重测
  en: The probe misjudged an edge input, and its fix has not been run on this chip

- api: torch.linalg.lstsq
  retracts: [complex128]
  product: NVIDIA H100 80GB HBM3
  version: 2.11.0
  zh: 探测工具误判了一个边界输入，修正后尚未在该芯片上重测
  en: The probe misjudged an edge input, and its fix has not been run on this chip

- api: torch.linalg.lu_factor
  retracts: [fp64, complex64, complex128]
  product: NVIDIA H100 80GB HBM3
  version: 2.11.0
  zh: 探测工具误判了一个边界输入，修正后尚未在该芯片上重测
  en: The probe misjudged an edge input, and its fix has not been run on this chip

- api: torch.linalg.lu_factor_ex
  retracts: [fp32, fp64]
  product: NVIDIA H100 80GB HBM3
  version: 2.11.0
  zh: 探测工具误判了一个边界输入，修正后尚未在该芯片上重测
  en: The probe misjudged an edge input, and its fix has not been run on this chip

- api: torch.lu
  retracts: [fp32, fp64, complex64]
  product: NVIDIA H100 80GB HBM3
  version: 2.11.0
  zh: 探测工具误判了一个边界输入，修正后尚未在该芯片上重测
  en: The probe misjudged an edge input, and its fix has not been run on this chip

- api: torch.native_batch_norm
  retracts: [bf16, fp16, fp32, fp64]
  product: NVIDIA H100 80GB HBM3
  version: 2.11.0
  zh: 探测工具误判了一个边界输入，修正后尚未在该芯片上重测
  en: The probe misjudged an edge input, and its fix has not been run on this chip

- api: torch.nn.functional.fractional_max_pool2d
  retracts: [fp32]
  product: NVIDIA H100 80GB HBM3
  version: 2.11.0
  zh: 探测工具误判了一个边界输入，修正后尚未在该芯片上重测
  en: The probe misjudged an edge input, and its fix has not been run on this chip

- api: torch.topk
  retracts: [bf16, fp16, fp32, fp64, uint8, int8, int16, int32, int64]
  product: NVIDIA H100 80GB HBM3
  version: 2.11.0
  zh: 探测工具误判了一个边界输入，修正后尚未在该芯片上重测
  en: The probe misjudged an edge input, and its fix has not been run on this chip
