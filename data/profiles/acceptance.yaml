# What `truepeak check --profile acceptance` runs, in about 15 minutes.
format: 1
include: default
rounds: 20
budget: 2m
gpu_budget: 3m
cases:
  # A larger language model, a prompt, and a batch. Each is skipped where it does not fit.
  - {workload: decoder, device: cpu, model: llama-3.2-1b, phase: decode, dtype: int8, rounds: 6}
  - {workload: decoder, device: gpu, phase: prefill, rounds: 6}
  - {workload: decoder, device: gpu, phase: decode, batch: 32, rounds: 6}

  # Only with --path. The write is long enough to outlast a small write cache.
  - workload: storage
    op: [read, random-read, small-files]
  - workload: storage
    op: write
    duration: 40s

  # The cores come first, so that the memory is tested while the machine is hot.
  - workload: integrity
    duration: 6m
    required: true
  - workload: memtest
    size: 95%
    duration: 7m
    required: true
