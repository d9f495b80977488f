# These operators have a registered NPU kernel that can compute on the CPU without a warning.
# No probe can detect that, so pages mark these as read from the vendor's source, and never as measured.
aten::scatter_reduce:
  source: &source Ascend/op-plugin 2026-08-21, op_plugin/ops
  when:
    zh: 除950之前芯片上fp32、reduce="sum"且include_self=True的场景外
    en: Except for fp32 with reduce="sum" and include_self=True on chips before the 950
aten::scatter_reduce_: {source: *source}
aten::var: &fractional_correction
  source: *source
  when: {zh: correction无法用int64表示时, en: When correction does not fit an int64}
aten::std: *fractional_correction
aten::var_mean: *fractional_correction
aten::std_mean: *fractional_correction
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
