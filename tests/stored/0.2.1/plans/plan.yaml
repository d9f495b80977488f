operators:
  - name: Abs
    implementation: {api: torch.abs}
    golden: numpy.abs
    dtypes: [fp16]
    cases:
      - {shape: [3, 5], range: [-4, 4], note: 小尺寸}
