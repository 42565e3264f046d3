format: 1
subject: sha256 size=64,128 streams=1
cycles: 2
default: {warmup: 1, iterations: 2}
factors:
  - name: warmup
    order: latin
    replicates: 1
    variants:
      usual:
      none: {warmup: 0, env: {MALLOC_ARENA_MAX: 1}}
  - name: blocking
    variants:
      z0: {blocking: 0}
      z1: {blocking: 1}
