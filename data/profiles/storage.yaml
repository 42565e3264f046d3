# What `truepeak check` runs on each --path that its profile does not test.
format: 1
cases:
  - workload: storage
    op: [write, read]
    required: true
  - workload: storage
    op: [random-read, small-files]
    slow: true
