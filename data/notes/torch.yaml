# Your own words for a row. They survive `probe` and `render`; the manual's page on notes has the format.
- api: torch.compile
  zh: 以backend="aot_eager"探测，未覆盖需要编译器的后端
  en: Probed with backend="aot_eager"; backends that need a compiler are not covered

- api: torch.set_default_tensor_type
  zh: 以torch.HalfTensor探测，未覆盖设备专有的张量类型
  en: Probed with torch.HalfTensor; a device's own tensor types are not covered

- api: torch.set_flush_denormal
  zh: 该设置只作用于主机CPU
  en: The setting affects the host CPU only

- api: torch.round
  product: NVIDIA H100 80GB HBM3
  zh: fp16的数值范围是在decimals=3时测得的：乘以1000后溢出
  en: The fp16 range was measured with decimals=3, where the value times 1000 overflows
