"""Running cases that went wrong once more, with the logs of the loader and NVIDIA's libraries."""

MOST_CASES = 3
AXES = ("dtype", "op", "direction", "engine", "model", "phase")


def arguments_of(result):
    axes = (f"{name}={result['params'][name]}" for name in AXES if name in result["params"])
    return (result["workload"], *axes)


def log_variables(folder):
    """NVIDIA's libraries put the id of the process in place of %i and %p."""
    return {
        "LD_DEBUG": "libs",
        "LD_DEBUG_OUTPUT": f"{folder}/loader",
        "CUDA_LAUNCH_BLOCKING": "1",
        "CUDA_LOG_FILE": f"{folder}/cuda.txt",
        "CUBLASLT_LOG_LEVEL": "5",
        "CUBLASLT_LOG_FILE": f"{folder}/cublaslt-%i.txt",
        "CUDNN_LOGLEVEL_DBG": "3",
        "CUDNN_LOGDEST_DBG": f"{folder}/cudnn-%i.txt",
        "NCCL_DEBUG": "INFO",
        "NCCL_DEBUG_FILE": f"{folder}/nccl-%p.txt",
    }


def choose_cases(bad_cases, done):
    """The first bad case of each workload that is not among `done`, to which it is added."""
    chosen = []
    for each in bad_cases:
        if each["workload"] not in done and len(chosen) < MOST_CASES:
            done.add(each["workload"])
            chosen.append(arguments_of(each))
    return chosen


def diagnose(trial, cases):
    for case in cases:
        folder = trial.folder / f"logs-{case[0]}"
        folder.mkdir()
        flags = ["--device=cuda:0", "--rounds=1", "--warmup=0", "--iterations=2"]
        trial.measure("run", *case, *flags, variables=log_variables(folder))
