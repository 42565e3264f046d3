# What `truepeak check --profile compression` runs.
format: 1
rounds: 10
budget: 10m
cases:
  # The fast form against the reference.
  - workload: compress
    method: topk
    ratio: &ratios [0.01, 0.05, 0.1, 0.2, 0.5]
    shape: &shapes [1000, 1000x1000, 512x512x3]
    impl: [reference, fast]
  - workload: compress
    method: topk
    ratio: *ratios
    shape: &largest 128x128x128x128
    impl: reference
    rounds: 1
    slow: true
  - workload: compress
    method: topk
    ratio: *ratios
    shape: *largest
    rounds: 6
    slow: true

  # The adaptive codec.
  - workload: compress
    method: adaptive
    shape: *shapes
  - workload: compress
    method: adaptive
    shape: *largest
    rounds: 6
    slow: true

  # All the methods.
  - workload: compress
    method: [none, bf16, topk, randomk, threshold, quantize, sign, ternary, powersgd]
    ratio: 0.1
    bits: 8
    threshold: 0.01
    shape: 1000x1000

  # Scaling.
  - workload: compress
    method: topk
    ratio: 0.1
    shape: [100x100, 500x500, 1000x1000, 2000x2000, 5000x1000, 1000x5000]

  # The one speed that is judged. Signs are little more than a read, in any set of vectors.
  - workload: compress
    method: sign
    shape: 5000x1000
    threads: 1
    floor: 20%
    required: true
