# What `truepeak check` runs.
format: 1
budget: 55s
gpu_budget: 110s
cases:
  - workload: peak
    device: cpu
    dtype: [fp32, fp64, bf16, fp16, int8]

  # The hardware is judged by its fastest library. Libraries split work evenly, so efficiency
  # cores would hold the others back.
  - workload: gemm
    device: cpu
    dtype: fp32
    threads: performance
    required: true
  - workload: gemm
    device: cpu
    dtype: [fp64, bf16, fp16, int8]
    threads: performance

  # Each NUMA node by itself, where there are several.
  - workload: gemm
    device: cpu
    threads: performance
    numa: each

  # The BLAS that other programs get. Small, because the reference BLAS is fifty times too slow.
  - workload: gemm
    device: cpu
    library: system
    size: 768
    threads: 1
    advisory: true

  - workload: memory
    device: cpu
    op: [read, write, copy, triad]
    required: true

  - workload: sha256
    device: cpu
    streams: 1
    threads: 1
  - workload: sha256
    device: cpu
    required: true

  - workload: resnet50
    device: cpu
  - workload: bert
    device: cpu

  # A language model of a size that suits the device.
  - {workload: decoder, device: cpu, phase: decode, dtype: int8, rounds: 6}
  - {workload: decoder, device: cpu, phase: prefill, dtype: fp32, seq: 48, rounds: 6}
  - {workload: decoder, device: gpu, phase: decode, rounds: 6}

  # Each GPU. Its floors come from its product, and a type that it lacks is skipped.
  - workload: peak
    device: gpu
  - workload: gemm
    device: gpu
    dtype: fp32
    required: true
  - workload: gemm
    device: gpu
    dtype: [fp64, tf32, fp16, bf16, fp8, int8]
  - workload: memory
    device: gpu
    op: [read, write, copy]
    required: true
  - workload: sha256
    device: gpu
  - workload: launch
    device: gpu
  - workload: resnet50
    device: gpu
    dtype: fp16
  - workload: bert
    device: gpu
    dtype: fp16
  - workload: transfer
    device: gpu
    direction: [h2d, d2h, d2d]
    required: true
  - workload: transfer
    device: gpu
    direction: peer-write

  # A short test of the memory, and one pass on every core and multiprocessor.
  - workload: memtest
    rounds: 1
  - workload: integrity
    rounds: 1

  # Each RDMA port by itself, where there is one, from the host's memory and from its GPU's.
  - workload: rdma

  # Among the host's own GPUs, where it has two or more.
  - workload: collective
    device: gpu
    among: host
    required: true
