# What one core can do in a cycle, and which processors have which core.
#
# A figure is operations a cycle, where a multiply-add is two. It is listed by type, and then by the
# `peak` kernel's name (`metrics.isa`). fp64 is half of fp32.
#
# Sources: the vendors' figures for their pipelines, at second hand. Those for AVX2 and NEON agree
# with LLVM 19's scheduling models. Zen 3's were also measured with `truepeak run peak`.
cores:
  Intel Haswell:
    fp32: {avx2: 32}
    int8: {avx2: 32}
  Intel Skylake:
    fp32: {avx2: 32}
    int8: {avx2: 64}
  Intel with one AVX-512 unit:
    fp32: {avx2: 32, avx512: 32}
    bf16: {avx512-bf16: 32, amx: 1024}
    fp16: {avx512-fp16: 64}
    int8: {avx2: 64, avx512: 64, avx512-vnni: 128, amx: 2048}
  Intel Skylake-SP or Ice Lake-SP:
    fp32: {avx2: 32, avx512: 64}
    bf16: {avx512-bf16: 64}
    int8: {avx2: 64, avx512: 128, avx512-vnni: 256}
  Intel Golden Cove or later:
    fp32: {avx2: 32, avx512: 64}
    bf16: {avx512-bf16: 64, amx: 1024}
    fp16: {avx512-fp16: 128, amx: 1024}
    int8: {avx2: 64, avx-vnni: 128, avx512: 128, avx512-vnni: 256, amx: 2048}
  Intel Gracemont:
    fp32: {avx2: 16}
    int8: {avx2: 32, avx-vnni: 32}
  Intel Crestmont:
    fp32: {avx2: 16}
    int8: {avx2: 32, avx-vnni: 64}
  AMD Zen 2:
    fp32: {avx2: 32}
    int8: {avx2: 32}
  AMD Zen 3:
    fp32: {avx2: 32}
    int8: {avx2: 64}
  AMD Zen 4, or Zen 5 with 256-bit units:
    fp32: {avx2: 32, avx512: 32}
    bf16: {avx512-bf16: 64}
    int8: {avx2: 64, avx-vnni: 128, avx512: 64, avx512-vnni: 128}
  AMD Zen 5:
    fp32: {avx2: 32, avx512: 64}
    bf16: {avx512-bf16: 128}
    int8: {avx2: 64, avx-vnni: 128, avx512: 128, avx512-vnni: 256}
  Arm Neoverse N1 or N2:
    fp32: {neon: 16}
    bf16: {neon-bf16: 64}
    fp16: {neon-fp16: 32}
    int8: {neon-dot: 64, neon-i8mm: 128}
  Arm Neoverse V1, V2 or V3:
    fp32: {neon: 32}
    bf16: {neon-bf16: 128}
    fp16: {neon-fp16: 64}
    int8: {neon-dot: 128, neon-i8mm: 256}

# For a core or a kernel that is not listed: the least that any core with those instructions does.
estimates:
  fp32: {c: 4, avx2: 16, avx512: 32, neon: 8}
  bf16: {avx512-bf16: 32, amx: 1024, neon-bf16: 32}
  fp16: {avx512-fp16: 64, amx: 1024, neon-fp16: 16}
  int8: {avx2: 16, avx-vnni: 32, avx512: 64, avx512-vnni: 128, amx: 2048, neon-dot: 32, neon-i8mm: 64}

# The first row that fits counts. `vendor`, `family` and `models` are as in /proc/cpuinfo; on Arm
# they are the implementer, the architecture and the part. The other keys are optional:
#   named            the model's name has one of these in it
#   efficiency_core  the slower kind of core in a hybrid processor
#   channels         the most memory channels that a socket has, of 64 bits each
#   clock_floor      the share of the nominal clock under which a processor fails, if not 75%. It is
#                    lower where the widest instructions are specified at a lower clock
#   least_mhz        the lowest nominal clock that is sold, for machines that do not tell theirs
processors:
  - {vendor: GenuineIntel, family: 6, models: [63, 79], core: Intel Haswell, channels: 4}
  - {vendor: GenuineIntel, family: 6, models: [60, 61, 69-71, 86], core: Intel Haswell, channels: 2}
  - {vendor: GenuineIntel, family: 6, models: [78, 94, 142, 158, 165, 166], core: Intel Skylake, channels: 2}
  - {vendor: GenuineIntel, family: 6, models: [85], named: [Gold 5122, Gold 5222],
     core: Intel Skylake-SP or Ice Lake-SP, channels: 6, clock_floor: 55%}
  - {vendor: GenuineIntel, family: 6, models: [85], named: [Bronze, Silver, Gold 5, D-21, W-210],
     core: Intel with one AVX-512 unit, channels: 6, clock_floor: 45%}
  - {vendor: GenuineIntel, family: 6, models: [85], core: Intel Skylake-SP or Ice Lake-SP, channels: 6, clock_floor: 55%}
  - {vendor: GenuineIntel, family: 6, models: [106], core: Intel Skylake-SP or Ice Lake-SP, channels: 8, clock_floor: 65%}
  - {vendor: GenuineIntel, family: 6, models: [108], core: Intel with one AVX-512 unit, channels: 4, clock_floor: 65%}
  - {vendor: GenuineIntel, family: 6, models: [125, 126, 140, 141, 167], core: Intel with one AVX-512 unit,
     channels: 2, clock_floor: 65%}
  - {vendor: GenuineIntel, family: 6, models: [143, 207], named: [Bronze], core: Intel with one AVX-512 unit,
     channels: 8, clock_floor: 65%}
  - {vendor: GenuineIntel, family: 6, models: [143, 207], core: Intel Golden Cove or later, channels: 8, clock_floor: 65%}
  - {vendor: GenuineIntel, family: 6, models: [173, 174], core: Intel Golden Cove or later, channels: 12, clock_floor: 65%}
  - {vendor: GenuineIntel, family: 6, models: [151, 154, 183, 186, 191], core: Intel Golden Cove or later,
     efficiency_core: Intel Gracemont, channels: 2}
  - {vendor: GenuineIntel, family: 6, models: [170, 172, 181], core: Intel Golden Cove or later,
     efficiency_core: Intel Crestmont, channels: 2}
  # The efficiency cores of Lunar Lake and Arrow Lake do as much in a cycle as the others.
  - {vendor: GenuineIntel, family: 6, models: [189, 197, 198], core: Intel Golden Cove or later, channels: 2}
  - {vendor: GenuineIntel, family: 6, models: [190], core: Intel Gracemont, channels: 1}
  - {vendor: GenuineIntel, family: 6, models: [175], core: Intel Crestmont, channels: 12}

  # Threadripper has EPYC's model numbers, and from 4 to 8 channels.
  - {vendor: AuthenticAMD, family: 23, models: [48-63], named: [EPYC], core: AMD Zen 2, channels: 8}
  - {vendor: AuthenticAMD, family: 23, models: [48-63], core: AMD Zen 2}
  - {vendor: AuthenticAMD, family: 23, models: [64-175], core: AMD Zen 2, channels: 2}
  - {vendor: AuthenticAMD, family: 25, models: [0-15], core: AMD Zen 3, channels: 8}
  - {vendor: AuthenticAMD, family: 25, models: [32-95], core: AMD Zen 3, channels: 2}
  - {vendor: AuthenticAMD, family: 25, models: [16-31, 160-175], named: [EPYC],
     core: "AMD Zen 4, or Zen 5 with 256-bit units", channels: 12}
  - {vendor: AuthenticAMD, family: 25, models: [16-31], core: "AMD Zen 4, or Zen 5 with 256-bit units"}
  - {vendor: AuthenticAMD, family: 25, models: [96-127], core: "AMD Zen 4, or Zen 5 with 256-bit units", channels: 2}
  - {vendor: AuthenticAMD, family: 26, models: [0-31], named: [EPYC], core: AMD Zen 5, channels: 12}
  - {vendor: AuthenticAMD, family: 26, models: [0-31, 112-127], core: AMD Zen 5}
  - {vendor: AuthenticAMD, family: 26, models: [64-79], core: AMD Zen 5, channels: 2}
  - {vendor: AuthenticAMD, family: 26, models: [32-47, 96-111], core: "AMD Zen 4, or Zen 5 with 256-bit units", channels: 2}

  # One Arm core is in many vendors' processors, so the channels are not known.
  - {vendor: "0x41", family: 8, models: [0xd0c, 0xd49], core: Arm Neoverse N1 or N2, least_mhz: 1700}
  - {vendor: "0x6d", family: 8, models: [0xd49], core: Arm Neoverse N1 or N2, least_mhz: 3400}
  - {vendor: "0x41", family: 8, models: [0xd40, 0xd4f, 0xd84], core: "Arm Neoverse V1, V2 or V3", least_mhz: 2600}
