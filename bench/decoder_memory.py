"""The decoder's peak memory, against its weights and its cache."""

from harness import print_row, truepeak

CASES = [
    *(f"phase=prefill dtype=fp32 seq={seq}" for seq in (512, 2816, 5120)),
    *(
        f"phase={phase} dtype={dtype}"
        for dtype in ("bf16", "int8")
        for phase in ("prefill", "decode")
    ),
    "phase=prefill dtype=int8 seq=5120",
    "phase=prefill dtype=int8 model=llama-3.2-1b",
]
MIB = 2**20


def print_decoder_memory() -> None:
    print()
    print_row("Case", "Weights and cache, MiB", "Peak, MiB", "Beyond them, MiB", "Ratio")
    print_row("---", "--:", "--:", "--:", "--:")
    for case in CASES:
        model = [] if "model=" in case else ["model=smollm2-135m"]
        once = ["--rounds=1", "--warmup=0", "--iterations=1", "--no-save"]
        metrics = truepeak("run", "decoder", *model, *case.split(), *once)["results"][0]["metrics"]
        held = (metrics["weight_bytes"] + metrics["cache_bytes"]) / MIB
        peak = metrics["peak_memory_bytes"] / MIB
        print_row(
            f"`{case}`", f"{held:.0f}", f"{peak:.0f}", f"{peak - held:.0f}", f"{peak / held:.2f}"
        )
