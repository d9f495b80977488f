# These operators have a registered NPU kernel that can compute on the CPU without a warning.
# No probe can detect that, so pages mark these as read from the vendor's source, and never as measured.
# `host_call` is the overload that the kernel calls on the CPU. It is given where only later releases do so, and the
# note is left out for a build of torch_npu that does not link to it.
aten::scatter_reduce:
  source: &source Ascend/op-plugin 2026-08-21, op_plugin/ops
  host_call: scatter_reduce_two
  when:
    zh: 除950之前芯片上fp32、reduce="sum"且include_self=True的场景外
    en: Except for fp32 with reduce="sum" and include_self=True on chips before the 950
aten::scatter_reduce_: {source: *source, host_call: scatter_reduce__two}
aten::var:
  source: *source
  host_call: var_correction
  when: &fractional {zh: correction无法用int64表示时, en: When correction does not fit an int64}
aten::std: {source: *source, host_call: std_correction, when: *fractional}
aten::var_mean: {source: *source, host_call: var_mean_correction, when: *fractional}
aten::std_mean: {source: *source, host_call: std_mean_correction, when: *fractional}
aten::_embedding_bag_per_sample_weights_backward: {source: *source}
aten::_upsample_bilinear2d_aa: &antialiased
  source: *source
  when: {zh: 在部分芯片上或缩放比例较大时, en: On some chips or at large scales}
aten::_upsample_bicubic2d_aa: *antialiased
aten::_upsample_nearest_exact1d: &without_aclnn
  source: *source
  when: {zh: 未使用aclnn算子时, en: Where the aclnn kernel is not used}
aten::_upsample_nearest_exact2d: *without_aclnn
aten::_upsample_nearest_exact3d: *without_aclnn
aten::isin: *without_aclnn
