# What `truepeak study` runs. To make your own plan, start from a copy.
format: 1
subject: collective
sizes: [1MiB, 64MiB]
cycles: 10
default:
  warmup: 5
  iterations: 20
  blocking: 0
  per_iteration: on
  cpu: local
  noise: idle

# A factor's first variant is its reference.
factors:
  - name: warmup
    order: latin
    replicates: 4
    variants:
      w5: {warmup: 5}
      w0: {warmup: 0}
      w1: {warmup: 1}
      w20: {warmup: 20}
  - name: iterations
    variants:
      n20: {iterations: 20}
      n1: {iterations: 1}
      n5: {iterations: 5}
      n100: {iterations: 100}
  - name: blocking
    variants:
      z0: {blocking: 0}
      z1: {blocking: 1}
      z2: {blocking: 2}
      z3: {blocking: 3}
  - name: instrumentation
    variants:
      I0: {per_iteration: off}
      I1: {per_iteration: on}
  - name: affinity
    variants:
      local: {cpu: local}
      remote: {cpu: remote}
  - name: noise
    variants:
      idle: {noise: idle}
      same-core: {noise: same-core}
      other-node: {noise: other-node}
