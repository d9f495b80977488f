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
