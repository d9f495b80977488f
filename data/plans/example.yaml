# The 8 operators and 49 cases of CANN's example test report, on small CPU kernels of our own.
#   python -m matrix accuracy data/plans/example.yaml --out data/reports/example-cpu
build:
  - [python, example/build.py]

operators:
  - name: abs
    kind: elementwise
    implementation: {library: example/build/ops.so, op: "example::abs"}
    golden: torch.abs
    dtypes: [fp32]
    cases:
      - shape: [256]
      - shape: [512]
      - shape: [1024]
      - shape: [4096]
      - shape: [32768]
      - {shape: [1000], note: 非对齐}
      - shape: [13]
      - shape: [512, 512]
      - shape: [1024, 1024]
      - shape: [128, 128, 128]
      - shape: [64, 32, 16, 8]
      - shape: [65536]

  - name: add
    kind: elementwise
    implementation: {python: "example/kernels.py:add"}
    golden: torch.add
    dtypes: [fp16]
    inputs: 2
    cases:
      - shape: [1024, 1024]
      - shape: [8192]
      - shape: [256, 256, 256]
      - shape: [4096, 4096]
      - shape: [128, 128]
      - shape: [65536]
      - {shape: [10000], note: 尾块非对齐}

  - name: softmax
    kind: reduction
    implementation: {library: example/build/ops.so, op: "example::softmax"}
    golden: torch.softmax
    dtypes: [fp32]
    range: [-5, 5]
    attrs: {dim: -1}
    cases:
      - shape: [128, 128]
      - {shape: [16, 256, 32], attrs: {dim: 1}}
      - shape: [1024, 1024]
      - {shape: [256], attrs: {dim: 0}}
      - {shape: [64, 64, 64], attrs: {dim: 1}}
      - shape: [2048, 512]

  - name: sparse_gemm
    kind: matmul
    implementation:
      exec: [example/build/sparse_gemm, "{shape0}", "{shape1}", "{input0}", "{input1}", "{output}"]
    golden: torch.matmul
    prepare: example/golden.py:two_of_four
    dtypes: [fp32]
    cases:
      - {shapes: [[128, 128], [128, 128]], note: 2:4稀疏}
      - {shapes: [[2, 128, 128], [2, 128, 128]], note: batch}
      - shapes: [[256, 256], [256, 256]]
      - shapes: [[64, 64], [64, 64]]
      - shapes: [[512, 512], [512, 512]]

  - name: tril
    kind: elementwise
    implementation: {library: example/build/ops.so, op: "example::tril"}
    golden: torch.tril
    standard: exact
    dtypes: [fp32]
    attrs: {diagonal: 0}
    cases:
      - shape: [64, 64]
      - {shape: [128, 128], attrs: {diagonal: -1}}
      - {shape: [4, 32, 32], attrs: {diagonal: 1}}
      - shape: [256, 256]
      - {shape: [512, 512], attrs: {diagonal: 2}}
      - shape: [1024, 1024]

  - name: mamba_selective_scan
    kind: scan
    implementation: {library: example/build/ops.so, op: "example::selective_scan"}
    golden: example/golden.py:selective_scan
    prepare: example/golden.py:scan_operands
    dtypes: [fp32]
    attrs: {d_state: 8}
    cases:
      - shape: [2, 128, 32]
      - shape: [4, 256, 32]
      - shape: [2, 512, 32]
      - shape: [1, 64, 32]
      - shape: [8, 1024, 32]

  - name: sum
    kind: reduction
    implementation: {library: example/build/ops.so, op: "example::sum"}
    golden: torch.sum
    dtypes: [fp32]
    cases:
      - {shape: [1024], attrs: {dim: 0}}
      - {shape: [128, 128], attrs: {dim: 1}}
      - {shape: [16, 32, 64], attrs: {dim: 1, keepdim: true}}
      - {shape: [2048, 512], attrs: {dim: -1}}

  - name: matmul
    kind: matmul
    implementation: {library: example/build/ops.so, op: "example::matmul"}
    golden: torch.matmul
    dtypes: [fp16]
    cases:
      - shapes: [[128, 256], [256, 512]]
      - shapes: [[1024, 1024], [1024, 1024]]
      - shapes: [[512, 512], [512, 512]]
      - shapes: [[64, 64], [64, 64]]
