# NVIDIA products by driver name: their peaks, and the shares of them a healthy GPU reaches.
# See docs/gpus.md.
#
# Peaks are dense rates, with fp32 accumulation for the floating-point types; nvlink is one direction.
# A GPU under a floor fails. Floors lie about 10% under the lowest healthy figure found for that product
# and test, or at Azure's pass mark. Warnings lie 15 to 20% under a figure from another shape, a sister
# product or an unlike test. Percentages inside a source are the healthy figures.

pcie:
  source: Azure/azurehpc-health-checks (pass marks of 9, 21 and 48 GB/s on 16 lanes)
  gen3: 57%
  gen4: 66%
  gen5: 76%

products:
  # The six links are divided among the other GPUs, so no pair reaches the NVLink peak.
  - name: Tesla V100-SXM2-16GB
    aliases: [v100, v100-sxm-16gb]
    memory: 16GiB
    pcie: 3
    nvlinks: 6
    peaks:
      source: Lightning-AI/pytorch-lightning; pc2/GPUInspector.jl; stas00/ml-engineering
      fp64: 7.8 TFLOP/s
      fp64-vector: 7.8 TFLOP/s
      fp32: 15.7 TFLOP/s
      fp16: 125 TFLOP/s
      memory: 900 GB/s
      nvlink: 150 GB/s
    warnings:
      source: chsasank/device-benchmarks, a V100 32GB of unstated form (fp32 83%, fp16 67%, copy 85%)
      fp32: 68%
      fp16: 55%
      memory: 70%

  - name: Tesla V100-SXM2-32GB
    aliases: [v100-sxm-32gb]
    memory: 32GiB
    pcie: 3
    nvlinks: 6
    peaks:
      source: Lightning-AI/pytorch-lightning; pc2/GPUInspector.jl; stas00/ml-engineering
      fp64: 7.8 TFLOP/s
      fp64-vector: 7.8 TFLOP/s
      fp32: 15.7 TFLOP/s
      fp16: 125 TFLOP/s
      memory: 900 GB/s
      nvlink: 150 GB/s
    floors:
      source: pc2/GPUInspector.jl (copy 86%); chsasank/device-benchmarks (copy 85%)
      memory: 76%
    warnings:
      source: chsasank/device-benchmarks, a V100 32GB of unstated form (fp32 83%, fp16 67%)
      fp32: 68%
      fp16: 55%

  - name: Tesla V100-PCIE-16GB
    aliases: [v100-pcie-16gb]
    memory: 16GiB
    pcie: 3
    peaks:
      source: Lightning-AI/pytorch-lightning; io-tech.fi, article on the Tesla V100 PCIe
      fp64: 7 TFLOP/s
      fp64-vector: 7 TFLOP/s
      fp32: 14 TFLOP/s
      fp16: 112 TFLOP/s
      memory: 900 GB/s
    warnings:
      source: "chsasank/device-benchmarks, a V100 32GB of unstated form (fp32 83%, fp16 67% of the SXM2 peaks,
        copy 85%)"
      fp32: 68%
      fp16: 55%
      memory: 70%

  - name: Tesla V100-PCIE-32GB
    aliases: [v100-pcie, v100-pcie-32gb]
    memory: 32GiB
    pcie: 3
    peaks:
      source: Lightning-AI/pytorch-lightning; io-tech.fi, article on the Tesla V100 PCIe
      fp64: 7 TFLOP/s
      fp64-vector: 7 TFLOP/s
      fp32: 14 TFLOP/s
      fp16: 112 TFLOP/s
      memory: 900 GB/s
    warnings:
      source: "chsasank/device-benchmarks, a V100 32GB of unstated form (fp32 83%, fp16 67% of the SXM2 peaks,
        copy 85%)"
      fp32: 68%
      fp16: 55%
      memory: 70%

  # The GEMM figures are single products with pauses between, which a 70 W GPU may not sustain.
  - name: Tesla T4
    aliases: [t4]
    memory: 16GiB
    pcie: 3
    peaks:
      source: Lightning-AI/pytorch-lightning; sysrqmts.com/en/gpus/nvidia/tesla/t4
      fp64: 0.254 TFLOP/s
      fp64-vector: 0.254 TFLOP/s
      fp32: 8.1 TFLOP/s
      fp16: 65 TFLOP/s
      int8: 130 TOP/s
      memory: 320 GB/s
    floors:
      source: chsasank/device-benchmarks (copy 75%)
      memory: 67%
    warnings:
      source: chsasank/device-benchmarks, in bursts (fp32 49%, fp16 38%)
      fp32: 40%
      fp16: 31%

  - name: NVIDIA A10
    aliases: [a10]
    memory: 24GiB
    pcie: 4
    peaks:
      source: lamonoai/gpumap
      fp64: 0.488 TFLOP/s
      fp64-vector: 0.488 TFLOP/s
      fp32: 31.2 TFLOP/s
      tf32: 62.5 TFLOP/s
      fp16: 125 TFLOP/s
      bf16: 125 TFLOP/s
      int8: 250 TOP/s
      memory: 600 GB/s
    floors:
      source: chsasank/device-benchmarks (fp32 45%, fp16 43%, bf16 45%, copy 78%)
      fp32: 40%
      fp16: 39%
      bf16: 40%
      memory: 70%

  - name: NVIDIA A100-SXM4-40GB
    aliases: [a100-40gb, a100-sxm-40gb]
    memory: 40GiB
    pcie: 4
    nvlinks: 12
    peaks:
      source: stas00/ml-engineering; pc2/GPUInspector.jl; lamonoai/gpumap (fp64, from the PCIe card)
      fp64: 19.5 TFLOP/s
      fp64-vector: 9.7 TFLOP/s
      fp32: 19.5 TFLOP/s
      tf32: 156 TFLOP/s
      fp16: 312 TFLOP/s
      bf16: 312 TFLOP/s
      int8: 624 TOP/s
      memory: 1555 GB/s
      nvlink: 300 GB/s
    floors:
      source: pc2/GPUInspector.jl (copy 84%); Azure/azurehpc-health-checks (NVLink pass mark 235 GB/s)
      memory: 75%
      nvlink: 78%
    warnings:
      source: chsasank/device-benchmarks, from the A100 80GB (fp32 97%, fp16 61%, bf16 71%)
      fp32: 80%
      fp16: 50%
      bf16: 58%

  # Neither A100 80GB row of the benchmark states its form; each floor rests on the lower of the two.
  - name: NVIDIA A100-SXM4-80GB
    aliases: [a100, a100-sxm, a100-sxm-80gb]
    memory: 80GiB
    pcie: 4
    nvlinks: 12
    peaks:
      source: stas00/ml-engineering; mfbz.cn/a/975234.html; sysrqmts.com (memory)
      fp64: 19.5 TFLOP/s
      fp64-vector: 9.7 TFLOP/s
      fp32: 19.5 TFLOP/s
      tf32: 156 TFLOP/s
      fp16: 312 TFLOP/s
      bf16: 312 TFLOP/s
      int8: 624 TOP/s
      memory: 2039 GB/s
      nvlink: 300 GB/s
    floors:
      source: "chsasank/device-benchmarks (fp32 97%, fp16 61%, bf16 71%, copy 73%);
        Azure/azurehpc-health-checks (NVLink pass mark 238 GB/s)"
      fp32: 87%
      fp16: 54%
      bf16: 63%
      memory: 65%
      nvlink: 79%

  - name: NVIDIA A100-PCIE-40GB
    aliases: [a100-pcie-40gb]
    memory: 40GiB
    pcie: 4
    peaks:
      source: lamonoai/gpumap
      fp64: 19.5 TFLOP/s
      fp64-vector: 9.7 TFLOP/s
      fp32: 19.5 TFLOP/s
      tf32: 156 TFLOP/s
      fp16: 312 TFLOP/s
      bf16: 312 TFLOP/s
      int8: 624 TOP/s
      memory: 1555 GB/s
    warnings:
      source: "chsasank/device-benchmarks, from an A100 80GB of unstated form (fp32 97%, fp16 61%, bf16 71%,
        copy 73%)"
      fp32: 80%
      fp16: 50%
      bf16: 58%
      memory: 60%

  # NVLink needs a bridge.
  - name: NVIDIA A100 80GB PCIe
    aliases: [a100-pcie, a100-pcie-80gb]
    memory: 80GiB
    pcie: 4
    peaks:
      source: lamonoai/gpumap; mfbz.cn/a/975234.html (NVLink)
      fp64: 19.5 TFLOP/s
      fp64-vector: 9.7 TFLOP/s
      fp32: 19.5 TFLOP/s
      tf32: 156 TFLOP/s
      fp16: 312 TFLOP/s
      bf16: 312 TFLOP/s
      int8: 624 TOP/s
      memory: 1935 GB/s
      nvlink: 300 GB/s
    warnings:
      source: "chsasank/device-benchmarks, from an A100 80GB of unstated form (fp32 97%, fp16 61%, bf16 71%,
        copy 73%)"
      fp32: 80%
      fp16: 50%
      bf16: 58%
      memory: 60%

  - name: NVIDIA A800-SXM4-80GB
    aliases: [a800, a800-sxm]
    memory: 80GiB
    pcie: 4
    peaks:
      source: "aiwiki.ai/wiki/nvidia_a800 (an A100 with slower NVLink); stas00/ml-engineering,
        mfbz.cn/a/975234.html and sysrqmts.com (the A100 figures)"
      fp64: 19.5 TFLOP/s
      fp64-vector: 9.7 TFLOP/s
      fp32: 19.5 TFLOP/s
      tf32: 156 TFLOP/s
      fp16: 312 TFLOP/s
      bf16: 312 TFLOP/s
      int8: 624 TOP/s
      memory: 2039 GB/s
      nvlink: 200 GB/s
    warnings:
      source: "chsasank/device-benchmarks, from an A100 80GB of unstated form (fp32 97%, fp16 61%, bf16 71%,
        copy 73%)"
      fp32: 80%
      fp16: 50%
      bf16: 58%
      memory: 60%

  # NVLink needs a bridge.
  - name: NVIDIA A800 80GB PCIe
    aliases: [a800-pcie]
    memory: 80GiB
    pcie: 4
    peaks:
      source: "hmc-tech.com/gpu/nvidia-a800-vs-nvidia-t40; aiwiki.ai/wiki/nvidia_a800 (an A100 with slower
        NVLink); lamonoai/gpumap (the A100 memory rate)"
      fp64: 19.5 TFLOP/s
      fp64-vector: 9.7 TFLOP/s
      fp32: 19.5 TFLOP/s
      tf32: 156 TFLOP/s
      fp16: 312 TFLOP/s
      bf16: 312 TFLOP/s
      int8: 624 TOP/s
      memory: 1935 GB/s
      nvlink: 200 GB/s
    warnings:
      source: "chsasank/device-benchmarks, from an A100 80GB of unstated form (fp32 97%, fp16 61%, bf16 71%,
        copy 73%)"
      fp32: 80%
      fp16: 50%
      bf16: 58%
      memory: 60%

  # The GEMM figures are single products with pauses between, which a 72 W GPU may not sustain.
  - name: NVIDIA L4
    aliases: [l4]
    memory: 24GiB
    pcie: 4
    peaks:
      source: lamonoai/gpumap; Lightning-AI/pytorch-lightning
      fp64: 0.473 TFLOP/s
      fp64-vector: 0.473 TFLOP/s
      fp32: 30.3 TFLOP/s
      tf32: 60 TFLOP/s
      fp16: 121 TFLOP/s
      bf16: 121 TFLOP/s
      fp8: 242 TFLOP/s
      int8: 242 TOP/s
      memory: 300 GB/s
    floors:
      source: chsasank/device-benchmarks (copy 78%)
      memory: 70%
    warnings:
      source: chsasank/device-benchmarks, in bursts (fp32 40%, fp16 54%, bf16 55%)
      fp32: 32%
      fp16: 43%
      bf16: 44%

  - name: NVIDIA L40S
    aliases: [l40s]
    memory: 48GiB
    pcie: 4
    peaks:
      source: stas00/ml-engineering; lamonoai/gpumap
      fp64: 1.4 TFLOP/s
      fp64-vector: 1.4 TFLOP/s
      fp32: 91.6 TFLOP/s
      tf32: 183 TFLOP/s
      fp16: 362 TFLOP/s
      bf16: 362 TFLOP/s
      fp8: 733 TFLOP/s
      int8: 733 TOP/s
      memory: 864 GB/s
    warnings:
      source: mag-/gpu_benchmark, best shape (bf16 70%); fp16 from bf16
      fp16: 56%
      bf16: 56%

  - name: NVIDIA H100 80GB HBM3
    aliases: [h100, h100-sxm]
    memory: 80GiB
    pcie: 5
    nvlinks: 18
    peaks:
      source: "glennklockwood.com/garden/processors/h100;
        archive-lib.hpctech.co.jp/gpuproduct/nvidia-h100.html; stas00/ml-engineering"
      fp64: 67 TFLOP/s
      fp64-vector: 34 TFLOP/s
      fp32: 67 TFLOP/s
      tf32: 494.7 TFLOP/s
      fp16: 989.4 TFLOP/s
      bf16: 989.4 TFLOP/s
      fp8: 1979 TFLOP/s
      int8: 1979 TOP/s
      memory: 3350 GB/s
      nvlink: 450 GB/s
    floors:
      source: "chsasank/device-benchmarks (fp32 74%, fp16 74%, bf16 75%, copy 86%);
        Azure/azurehpc-health-checks (NVLink pass mark 335 GB/s)"
      fp32: 66%
      fp16: 66%
      bf16: 67%
      memory: 77%
      nvlink: 74%
    warnings:
      source: stas00/ml-engineering, best shape (fp8 71%)
      fp8: 57%

  # NVLink needs a bridge.
  - name: NVIDIA H100 PCIe
    aliases: [h100-pcie]
    memory: 80GiB
    pcie: 5
    peaks:
      source: archive-lib.hpctech.co.jp/gpuproduct/nvidia-h100.html; stas00/ml-engineering
      fp64: 51 TFLOP/s
      fp64-vector: 26 TFLOP/s
      fp32: 51 TFLOP/s
      tf32: 378 TFLOP/s
      fp16: 756 TFLOP/s
      bf16: 756 TFLOP/s
      fp8: 1513 TFLOP/s
      int8: 1513 TOP/s
      memory: 2000 GB/s
      nvlink: 300 GB/s
    floors:
      source: chsasank/device-benchmarks (fp32 75%, fp16 58%, bf16 59%, copy 82%)
      fp32: 67%
      fp16: 51%
      bf16: 53%
      memory: 73%

  # NVLink needs a bridge.
  - name: NVIDIA H100 NVL
    aliases: [h100-nvl]
    memory: 94GiB
    pcie: 5
    peaks:
      source: Lightning-AI/pytorch-lightning; mfbz.cn/a/975234.html (its 94 GB column)
      fp64: 60 TFLOP/s
      fp64-vector: 30 TFLOP/s
      fp32: 60 TFLOP/s
      tf32: 417.5 TFLOP/s
      fp16: 835.5 TFLOP/s
      bf16: 835.5 TFLOP/s
      fp8: 1670.5 TFLOP/s
      int8: 1670.5 TOP/s
      memory: 3900 GB/s
      nvlink: 300 GB/s
    warnings:
      source: "mag-/gpu_benchmark, best shape (bf16 58%); fp16 from bf16; chsasank/device-benchmarks, from the
        H100 PCIe (fp32 75%, copy 82%)"
      fp32: 60%
      fp16: 47%
      bf16: 47%
      memory: 66%

  - name: NVIDIA H800
    aliases: [h800, h800-sxm]
    memory: 80GiB
    pcie: 5
    peaks:
      source: mfbz.cn/a/975234.html; deepseek-ai/FlashMLA issue 75
      fp64: 1 TFLOP/s
      fp64-vector: 1 TFLOP/s
      fp32: 67 TFLOP/s
      tf32: 494.5 TFLOP/s
      fp16: 989.5 TFLOP/s
      bf16: 989.5 TFLOP/s
      fp8: 1979 TFLOP/s
      int8: 1979 TOP/s
      memory: 3350 GB/s
      nvlink: 200 GB/s
    warnings:
      source: "chsasank/device-benchmarks, from the H100 SXM (fp32 74%, fp16 74%, bf16 75%, copy 86%);
        stas00/ml-engineering, H100 SXM at its best shape (fp8 71%)"
      fp32: 61%
      fp16: 61%
      bf16: 62%
      fp8: 57%
      memory: 71%

  - name: NVIDIA H20
    aliases: [h20]
    memory: 96GiB
    pcie: 5
    peaks:
      source: mfbz.cn/a/975234.html; zangshuxian.com/new/674733024499207168; lamonoai/gpumap
      fp64: 1 TFLOP/s
      fp64-vector: 1 TFLOP/s
      fp32: 44 TFLOP/s
      tf32: 74 TFLOP/s
      fp16: 148 TFLOP/s
      bf16: 148 TFLOP/s
      fp8: 296 TFLOP/s
      int8: 296 TOP/s
      memory: 4000 GB/s
      nvlink: 450 GB/s

  - name: NVIDIA H200
    aliases: [h200, h200-sxm]
    memory: 141GiB
    pcie: 5
    nvlinks: 18
    peaks:
      source: "stas00/ml-engineering; lamonoai/gpumap; Lightning-AI/pytorch-lightning;
        glennklockwood.com/garden/processors/h100"
      fp64: 67 TFLOP/s
      fp64-vector: 34 TFLOP/s
      fp32: 67 TFLOP/s
      tf32: 494.7 TFLOP/s
      fp16: 989.4 TFLOP/s
      bf16: 989.4 TFLOP/s
      fp8: 1979 TFLOP/s
      int8: 1979 TOP/s
      memory: 4800 GB/s
      nvlink: 450 GB/s
    floors:
      source: Azure/azurehpc-health-checks (NVLink pass mark 335 GB/s); stas00/ml-engineering (pair copy 88%)
      nvlink: 74%
    warnings:
      source: "chsasank/device-benchmarks, from the H100 SXM (fp32 74%, fp16 74%, bf16 75%, copy 86%);
        stas00/ml-engineering, best shape (fp8 73%)"
      fp32: 61%
      fp16: 61%
      bf16: 62%
      fp8: 58%
      memory: 71%

  - name: NVIDIA H200 NVL
    aliases: [h200-nvl]
    memory: 141GiB
    pcie: 5
    peaks:
      source: Lightning-AI/pytorch-lightning (which rounds the tensor rates); lamonoai/gpumap (memory)
      fp64-vector: 30 TFLOP/s
      fp32: 60 TFLOP/s
      tf32: 420 TFLOP/s
      fp16: 840 TFLOP/s
      bf16: 840 TFLOP/s
      int8: 1680 TOP/s
      memory: 4800 GB/s
    warnings:
      source: "mag-/gpu_benchmark, H100 NVL at its best shape (bf16 58%); fp16 from bf16;
        chsasank/device-benchmarks, from the H100 PCIe (fp32 75%, copy 82%)"
      fp32: 60%
      fp16: 47%
      bf16: 47%
      memory: 66%

  # The 480 GB in the name is the CPU's memory. A GH200 that stands alone has no NVLink peer.
  - name: NVIDIA GH200 480GB
    aliases: [gh200, gh200-96gb]
    memory: 96GiB
    pcie: none
    peaks:
      source: stas00/ml-engineering
      fp32: 67 TFLOP/s
      tf32: 494.5 TFLOP/s
      fp16: 989 TFLOP/s
      bf16: 989 TFLOP/s
      fp8: 1979 TFLOP/s
      int8: 1979 TOP/s
      memory: 4000 GB/s
      nvlink: 450 GB/s
    warnings:
      source: "mag-/gpu_benchmark, best shape (bf16 85%); fp16 from bf16; stas00/ml-engineering, HBM3e part at
        its best shape (fp8 78%); chsasank/device-benchmarks, from the H100 SXM (fp32 74%, copy 86%)"
      fp32: 61%
      fp16: 68%
      bf16: 68%
      fp8: 62%
      memory: 71%

  - name: NVIDIA GH200 144G HBM3e
    aliases: [gh200-144gb]
    memory: 144GiB
    pcie: none
    peaks:
      source: stas00/ml-engineering
      fp32: 67 TFLOP/s
      tf32: 494.5 TFLOP/s
      fp16: 989 TFLOP/s
      bf16: 989 TFLOP/s
      fp8: 1979 TFLOP/s
      int8: 1979 TOP/s
      memory: 4800 GB/s
      nvlink: 450 GB/s
    warnings:
      source: "stas00/ml-engineering, best shape (bf16 84%, fp8 78%); fp16 from bf16;
        chsasank/device-benchmarks, from the H100 SXM (fp32 74%, copy 86%)"
      fp32: 61%
      fp16: 67%
      bf16: 67%
      fp8: 62%
      memory: 71%

  - name: NVIDIA B200
    aliases: [b200]
    memory: 180GiB
    pcie: 5
    nvlinks: 18
    peaks:
      source: "NVIDIA/exemplar-performance; stas00/ml-engineering;
        zdszero.github.io/Computer/Artificial_Intelligence/Hardware.html"
      fp64: 37 TFLOP/s
      fp64-vector: 37 TFLOP/s
      fp32: 75 TFLOP/s
      tf32: 1125 TFLOP/s
      fp16: 2250 TFLOP/s
      bf16: 2250 TFLOP/s
      fp8: 4500 TFLOP/s
      int8: 4500 TOP/s
      memory: 7700 GB/s
      nvlink: 900 GB/s
    warnings:
      source: stas00/ml-engineering, best shape (bf16 78%, fp8 76%); fp16 from bf16
      fp16: 62%
      bf16: 62%
      fp8: 61%

  - name: NVIDIA GB200
    aliases: [gb200]
    memory: 186GiB
    pcie: none
    nvlinks: 18
    peaks:
      source: stas00/ml-engineering; zdszero.github.io/Computer/Artificial_Intelligence/Hardware.html
      fp64: 40 TFLOP/s
      fp64-vector: 40 TFLOP/s
      fp32: 80 TFLOP/s
      tf32: 1250 TFLOP/s
      fp16: 2500 TFLOP/s
      bf16: 2500 TFLOP/s
      fp8: 5000 TFLOP/s
      int8: 5000 TOP/s
      memory: 8000 GB/s
      nvlink: 900 GB/s
    warnings:
      source: stas00/ml-engineering, best shape (bf16 73%, fp8 72%); fp16 from bf16
      fp16: 58%
      bf16: 58%
      fp8: 58%

  # Also advertised as 288 GB and 8 TB/s; these are the figures NVIDIA gives for the DGX B300.
  - name: NVIDIA B300 SXM6 AC
    aliases: [b300]
    memory: 270GiB
    pcie: 6
    nvlinks: 18
    peaks:
      source: "NVIDIA/exemplar-performance; glennklockwood.com/garden/processors/B300;
        verda.com/blog/gb300-nvl72-architecture (int8); stas00/ml-engineering (links)"
      fp64: 1.25 TFLOP/s
      fp64-vector: 1.25 TFLOP/s
      fp32: 75 TFLOP/s
      tf32: 1125 TFLOP/s
      fp16: 2250 TFLOP/s
      bf16: 2250 TFLOP/s
      fp8: 4500 TFLOP/s
      int8: 150 TOP/s
      memory: 7700 GB/s
      nvlink: 900 GB/s
    warnings:
      source: stas00/ml-engineering, best shape (bf16 79%, fp8 75%); fp16 from bf16
      fp16: 63%
      bf16: 63%
      fp8: 60%

  # The NVL72 part. The GB300 of a DGX Station has less memory, and slower.
  - name: NVIDIA GB300
    aliases: [gb300]
    memory: 279GiB
    pcie: none
    nvlinks: 18
    peaks:
      source: verda.com/blog/gb300-nvl72-architecture; NVIDIA/exemplar-performance; stas00/ml-engineering
      fp32: 80 TFLOP/s
      tf32: 1250 TFLOP/s
      fp16: 2500 TFLOP/s
      bf16: 2500 TFLOP/s
      fp8: 5000 TFLOP/s
      int8: 165 TOP/s
      memory: 8000 GB/s
      nvlink: 900 GB/s
    warnings:
      source: stas00/ml-engineering, GB200 at its best shape (bf16 73%, fp8 72%); fp16 from bf16
      fp16: 58%
      bf16: 58%
      fp8: 58%

  - name: NVIDIA GeForce RTX 3090
    aliases: [rtx3090]
    memory: 24GiB
    pcie: 4
    peaks:
      source: "Lightning-AI/pytorch-lightning; karpathy/llm.c mfu.h (fp16, bf16); holynerdvana.blogspot.com,
        RTX 3090 specifications (memory)"
      fp32: 35.6 TFLOP/s
      tf32: 35.6 TFLOP/s
      fp16: 71.2 TFLOP/s
      bf16: 71.2 TFLOP/s
      int8: 284 TOP/s
      memory: 936 GB/s
    floors:
      source: chsasank/device-benchmarks (fp32 76%, copy 89%)
      fp32: 68%
      memory: 79%

  - name: NVIDIA GeForce RTX 4090
    aliases: [rtx4090]
    memory: 24GiB
    pcie: 4
    peaks:
      source: karpathy/llm.c mfu.h; lamonoai/gpumap; Lightning-AI/pytorch-lightning
      fp64: 1.29 TFLOP/s
      fp64-vector: 1.29 TFLOP/s
      fp32: 82.6 TFLOP/s
      tf32: 82.6 TFLOP/s
      fp16: 165.2 TFLOP/s
      bf16: 165.2 TFLOP/s
      fp8: 330.3 TFLOP/s
      int8: 660.6 TOP/s
      memory: 1008 GB/s
    floors:
      source: chsasank/device-benchmarks (fp16 91%, bf16 102%; under WSL2, fp32 64% and copy 88%)
      fp32: 57%
      fp16: 81%
      bf16: 91%
      memory: 79%

  - name: NVIDIA GeForce RTX 5090
    aliases: [rtx5090]
    memory: 32GiB
    pcie: 5
    peaks:
      source: lamonoai/gpumap
      fp64: 1.64 TFLOP/s
      fp64-vector: 1.64 TFLOP/s
      fp32: 105 TFLOP/s
      tf32: 105 TFLOP/s
      fp16: 210 TFLOP/s
      bf16: 210 TFLOP/s
      fp8: 419 TFLOP/s
      int8: 838 TOP/s
      memory: 1792 GB/s

  - name: NVIDIA RTX A6000
    aliases: [a6000, rtx-a6000]
    memory: 48GiB
    pcie: 4
    peaks:
      source: lamonoai/gpumap; Lightning-AI/pytorch-lightning
      fp64: 0.605 TFLOP/s
      fp64-vector: 0.605 TFLOP/s
      fp32: 38.7 TFLOP/s
      tf32: 77.4 TFLOP/s
      fp16: 155 TFLOP/s
      bf16: 155 TFLOP/s
      int8: 309.7 TOP/s
      memory: 768 GB/s

  - name: NVIDIA RTX 6000 Ada Generation
    aliases: [rtx6000-ada]
    memory: 48GiB
    pcie: 4
    peaks:
      source: lamonoai/gpumap
      fp64: 1.423 TFLOP/s
      fp64-vector: 1.423 TFLOP/s
      fp32: 91.1 TFLOP/s
      tf32: 182 TFLOP/s
      fp16: 364 TFLOP/s
      bf16: 364 TFLOP/s
      fp8: 728 TFLOP/s
      int8: 728 TOP/s
      memory: 960 GB/s
    warnings:
      source: mag-/gpu_benchmark, best shape (bf16 77%); fp16 from bf16
      fp16: 61%
      bf16: 61%
