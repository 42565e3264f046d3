#include "checks/finding_table.h"

const finding_type finding_types[FINDING_TYPES] = {
    [FINDING_WRONG_ANSWER] = {"wrong-answer", SEVERITY_FAIL,
                              "The timed code gave a wrong result, or `memtest` read a wrong word.",
                              "If only one library is wrong, replace it. Otherwise suspect the CPU "
                              "or memory, and read the kernel's log."},
    [FINDING_CRASHED] =
        {"crashed", SEVERITY_FAIL,
         "A worker or a contender died or sent an invalid reply, or a library returned an error.",
         "Run the case alone, and look for out-of-memory kills."},
    [FINDING_TIMED_OUT] = {"timed-out", SEVERITY_FAIL,
                           "A worker or a contender passed its deadline.",
                           "If it is slow and not hung, raise `--timeout`."},
    [FINDING_BELOW_FLOOR] =
        {"below-floor", SEVERITY_FAIL,
         "A case's whole interval is under its floor. It only warns for an advisory case.",
         "Check the cooling, the power limits and the clocks, or for memory the modules."},
    [FINDING_SLOW_CLOCK] = {"slow-clock", SEVERITY_FAIL,
                            "The CPU's measured clock is far under its nominal clock.",
                            "Check the frequency governor, the firmware's power profile, the power "
                            "supplies and the cooling."},
    [FINDING_SLOWER] = {"slower", SEVERITY_FAIL,
                        "A case's undisturbed rate is lower than its baseline's beyond doubt.",
                        "Look at the differences between the manifests, which the output lists."},
    [FINDING_SAG] =
        {"sag", SEVERITY_FAIL,
         "A device was slow for part of a soak. There is no verdict if that was too brief, if "
         "other work explains it, or if other guests may have slowed a virtual CPU.",
         "Check the device's clock, temperature and power at that time, and the cooling."},
    [FINDING_CUT_OFF] =
        {"cut-off", SEVERITY_FAIL,
         "An imported log ends before its run did. Text about a host's health that is cut short "
         "gives no verdict instead, and so does a table that was pasted without its start.",
         "Find out whether the job hung or was killed, or only part of the log was copied."},
    [FINDING_BAD_RUN] = {"bad-run", SEVERITY_FAIL,
                         "One of a study's runs failed, lacks a row or gave a wrong answer.",
                         "Read the log that the message names, and resume the study."},
    [FINDING_SLOW_CORE] =
        {"slow-core", SEVERITY_FAIL, "A core is slower than its siblings.",
         "Check its clock, temperature and interrupts. On a virtual machine, ask what shares it."},
    [FINDING_SLOW_NUMA_NODE] = {"slow-numa-node", SEVERITY_FAIL,
                                "A NUMA node's memory is slower than that of its siblings.",
                                "Look for a missing, failed or slower memory module."},
    [FINDING_SLOW_GPU] =
        {"slow-gpu", SEVERITY_FAIL, "A GPU is slower than its siblings.",
         "Check the cooling, the power limit and locked clocks. Then suspect the GPU itself."},
    [FINDING_SLOW_LINK] = {"slow-link", SEVERITY_FAIL,
                           "A GPU's link to the host, or its links to other GPUs, are slower than "
                           "those of its siblings. Or an RDMA adapter is slower than like ones.",
                           "Check its seating, riser, bridge or baseboard."},
    [FINDING_SLOW_ROUNDS] =
        {"slow-rounds", SEVERITY_FAIL,
         "A part is very slow in several rounds, and its siblings are steady. A link, a core or a "
         "NUMA node gets no verdict. It only warns for under three rounds, or under a tenth of "
         "them.",
         "Run `truepeak soak` on it, and check its cooling and power."},
    [FINDING_ANSWERS_DIFFER] =
        {"answers-differ", SEVERITY_FAIL,
         "A GPU's result differs in its bits from that of like GPUs with the same inputs and "
         "algorithm. There is no verdict if no result has a majority.",
         "Run again with another `--seed`, and replace the GPU if it differs again."},
    [FINDING_THERMAL_THROTTLE] =
        {"thermal-throttle", SEVERITY_FAIL,
         "The hardware slowed a GPU because it was too hot. A brief slowdown only warns, and so "
         "does one by the driver, unless it lasted in a soak. A CPU that stays throttled in a soak "
         "also fails; any other throttling of a CPU warns.",
         "Check the fans, the airflow and the heat sink."},
    [FINDING_HARDWARE_SLOWDOWN] =
        {"hardware-slowdown", SEVERITY_FAIL,
         "The hardware or the power brake slowed a GPU. A brief slowdown only warns.",
         "Check the power supplies and cables."},
    [FINDING_PCIE_DEGRADED] =
        {"pcie-degraded", SEVERITY_FAIL,
         "The PCIe link of a GPU, an adapter, a drive or a switch above them is narrower or slower "
         "than it should be. It only warns if all like parts have that link, or if transfers still "
         "reach their floor. With no load, only a link that is narrower than a sibling's fails.",
         "Reseat the GPU. If the slot is meant to be older, set `pcie` for the product."},
    [FINDING_NVLINK_DOWN] =
        {"nvlink-down", SEVERITY_FAIL,
         "A GPU has fewer NVLinks up than its siblings or than before the run, or no GPU of a "
         "board has any. It only warns if all GPUs lack the same few.",
         "Run `nvidia-smi nvlink -s`, and reset the GPU."},
    [FINDING_ECC_ERROR] =
        {"ecc-error", SEVERITY_FAIL,
         "A GPU had uncorrectable ECC errors during the run, or since the baseline.",
         "Reset the GPU, and replace it if the errors return."},
    [FINDING_REMAP_FAILED] = {"remap-failed", SEVERITY_FAIL,
                              "A GPU could not remap a bad row of memory.", "Replace the GPU."},
    [FINDING_XID] =
        {"xid", SEVERITY_FAIL,
         "The driver reported an Xid error. It only warns where NVIDIA's catalogue "
         "asks for no reset, restart or repair, or where the error is over: the GPU has "
         "been reset, the host has restarted, or it happened once and over a day ago.",
         "Read the kernel's log."},
    [FINDING_GPU_LOST] =
        {"gpu-lost", SEVERITY_FAIL,
         "A GPU fell off the bus, before or during the run. It only warns if that was in an "
         "earlier boot, or if the driver was loaded again and the GPU answers.",
         "Power-cycle the server, and have the GPU serviced if it happens again."},
    [FINDING_GPU_UNAVAILABLE] =
        {"gpu-unavailable", SEVERITY_FAIL,
         "A GPU is on the PCI bus and the driver does not offer it, though no container, job or "
         "setting hides it. It only warns for a failed start in the kernel's log, if the GPU now "
         "answers.",
         "Look for NVRM in the kernel's log, and power-cycle the server."},
    [FINDING_DRIVER_UNUSABLE] =
        {"driver-unusable", SEVERITY_FAIL,
         "No job can use the host's GPUs: the fabric manager is down, the driver's parts are of "
         "different versions, or the driver does not start. It only warns for a mismatch that only "
         "the kernel's log shows.",
         "Restart the server, and reinstall the driver if that does not help."},
    [FINDING_RESET_REQUIRED] = {"reset-required", SEVERITY_FAIL,
                                "A GPU needs a reset or a restart before it takes work.",
                                "Reset the GPU with `nvidia-smi -r`."},
    [FINDING_SLOW_NODE] = {"slow-node", SEVERITY_FAIL,
                           "A host is slower than the hosts with the same hardware.",
                           "Compare its firmware settings, memory and cooling with theirs."},
    [FINDING_SLOW_NODE_LINK] =
        {"slow-node-link", SEVERITY_FAIL,
         "A host, or one of its adapters, is slow with all or most partners.",
         "Check its cable, its switch port and its adapter's slot."},
    [FINDING_SLOW_PATH] =
        {"slow-path", SEVERITY_FAIL,
         "Links between pairs or groups of hosts are slow, and no host is to blame.",
         "Check the switches and cables between them."},
    [FINDING_SLOW_FABRIC] =
        {"slow-fabric", SEVERITY_FAIL,
         "Links are under their floor, or collapse while other pairs run. It only warns for TCP "
         "that "
         "reaches what one stream should, for a slow Ethernet port beside a fast one, and on EFA "
         "unless the link is far under its rate.",
         "Check the switches, the MTU, the adapters' slots and GPUDirect RDMA."},
    [FINDING_SOCKET_FALLBACK] = {"socket-fallback", SEVERITY_FAIL,
                                 "MPI or NCCL used TCP, though InfiniBand, RoCE or EFA is up. For "
                                 "MPI on RoCE or EFA it only warns, unless other hosts use RDMA.",
                                 "Install rdma-core and UCX, give a container `/dev/infiniband`, "
                                 "and look for `NCCL_IB_DISABLE`."},
    [FINDING_NO_PEER_ACCESS] =
        {"no-peer-access", SEVERITY_FAIL,
         "An imported log shows that GPUs with NVLinks reached each other through host memory.",
         "Let each process see all of its host's GPUs, and check `nvidia-smi nvlink -s`."},
    [FINDING_FALLS_WITH_SIZE] =
        {"falls-with-size", SEVERITY_FAIL,
         "In an imported log, a collective's largest sizes have under half of the bandwidth of a "
         "smaller one. It only warns for one size, and over PCIe or TCP.",
         "Check the switches' congestion control and the ports' error counters."},
    [FINDING_IDLE_RAIL] = {"idle-rail", SEVERITY_FAIL,
                           "An all-reduce left adapters idle that its GPUs should use. It fails "
                           "where that takes it under the floor of four adapters or more.",
                           "Look for `NCCL_IB_HCA` in the environment, and give a container every "
                           "device in `/dev/infiniband`."},
    [FINDING_SLOW_PORT] = {"slow-port", SEVERITY_FAIL,
                           "A port is slower than most like ports of its host, than the same port "
                           "on most hosts, or than it was. For a spare Ethernet port, or where "
                           "there is no such majority, it only warns.",
                           "Check its cable and switch port."},
    [FINDING_PORT_DOWN] =
        {"port-down", SEVERITY_FAIL,
         "A port is not active, though most like ports of its host are, it is on most hosts, or it "
         "has or had an InfiniBand link. Where it may be a spare, it only warns.",
         "Check its cable and switch port."},
    [FINDING_PORT_FLAPPED] = {"port-flapped", SEVERITY_FAIL,
                              "A port went down during the run or since the baseline. Five times "
                              "in a day, by the kernel's log, it warns.",
                              "Reseat or replace its cable."},
    [FINDING_RANK_LOST] = {"rank-lost", SEVERITY_FAIL,
                           "A rank died, was stopped or stopped answering.",
                           "Read that host's kernel log, and check whether it ran out of memory."},
    [FINDING_HOST_MISSING] =
        {"host-missing", SEVERITY_FAIL, "A host that was named had no rank, or no run.",
         "Check that it is up, that ssh works, and that truepeak has the same path there."},
    [FINDING_TOO_FEW_DEVICES] = {"too-few-devices", SEVERITY_FAIL,
                                 "There are fewer nodes, GPUs, cores or active fabric ports than "
                                 "`--expect` asks for, or there is less memory.",
                                 "Find the part that is missing, or correct `--expect`."},
    [FINDING_MISSING_PART] =
        {"missing-part", SEVERITY_FAIL,
         "A host lacks a GPU, a fabric port, cores or memory that like hosts have, or that it had "
         "in the earlier run.",
         "Read the management controller's log, and reseat or replace the part."},
    [FINDING_UNEXPLAINED_VERDICT] =
        {"unexplained-verdict", SEVERITY_FAIL,
         "A saved run, or one of its results, has a verdict that none of its findings explains. "
         "The verdict stands, whether it is a failure or inconclusive.",
         "The record may have been edited, so repeat the run."},
    [FINDING_CONTENTION] = {"contention", SEVERITY_NO_VERDICT,
                            "Another process ran on the cores being measured, or on their second "
                            "hardware threads, or another job's traffic went through an adapter. "
                            "It only warns if the cases still meet their floors "
                            "and keep up with their siblings, as do the next three.",
                            "Stop that process, or avoid its cores with `taskset`."},
    [FINDING_STEAL_TIME] = {"steal-time", SEVERITY_NO_VERDICT,
                            "The hypervisor gave the machine's CPUs to other guests.",
                            "Run again later, or get dedicated cores."},
    [FINDING_CPU_THROTTLED] = {"cpu-throttled", SEVERITY_NO_VERDICT,
                               "The cgroup's CPU quota throttled the threads.",
                               "Allow a whole core for each thread."},
    [FINDING_GPU_SHARED] = {"gpu-shared", SEVERITY_NO_VERDICT, "Another process was using a GPU.",
                            "Stop that process."},
    [FINDING_WEAK_FLOOR] =
        {"weak-floor", SEVERITY_NO_VERDICT,
         "A GPU is over a floor that is set low for want of a measured healthy figure, but is too "
         "slow to be surely healthy.",
         "Compare it with a GPU that is known to be healthy, and set its floor in a profile."},
    [FINDING_TOO_CLOSE] =
        {"too-close", SEVERITY_NO_VERDICT,
         "A case's rounds, or their clocks, fall on both sides of the floor, even after a retest.",
         "Use a quieter machine, or more `--rounds`."},
    [FINDING_TOO_FEW_ROUNDS] =
        {"too-few-rounds", SEVERITY_NO_VERDICT,
         "A case with a floor has fewer than 6 rounds, or a soak has fewer than 10.",
         "Raise `--rounds`, `--budget` or `--duration`."},
    [FINDING_NO_CEILING] =
        {"no-ceiling", SEVERITY_NO_VERDICT,
         "A floor depends on a ceiling that was not measured, or on a GPU's peak that is unknown.",
         "Run again with a larger `--budget`, or name a GPU's product with `--as`."},
    [FINDING_COUNT_UNKNOWN] = {"count-unknown", SEVERITY_NO_VERDICT,
                               "A host's record lacks a count that `--expect` asks about.",
                               "Run `truepeak check` there, with the same `--expect`."},
    [FINDING_COULD_NOT_RUN] = {"could-not-run", SEVERITY_NO_VERDICT,
                               "A case that was asked for, or is required, was skipped; or a limit "
                               "such as a ulimit ended a case; or a required `memtest` got under "
                               "half of its memory.",
                               "Supply what is missing, or leave the case out."},
    [FINDING_DEVICE_UNTESTED] =
        {"device-untested", SEVERITY_NO_VERDICT,
         "A GPU or a host is present or was asked for, and all or part of it was not measured.",
         "Install what is missing. For a verdict on the CPU alone, give `--device cpu`."},
    [FINDING_ADAPTER_UNTESTED] =
        {"adapter-untested", SEVERITY_NO_VERDICT,
         "truepeak could not drive an active RDMA port, and says why. It only warns for EFA and "
         "iWARP, for RoCE under 100 Gb/s, for an adapter that a container was not given, and where "
         "only a GPU's memory went untested; see [Adapters](adapters.md#untested-adapters).",
         "Supply what is missing. If jobs use no RDMA, give `--ignore adapter-untested`."},
    [FINDING_HEALTH_UNKNOWN] =
        {"health-unknown", SEVERITY_NO_VERDICT,
         "A GPU's health could not be read, NVML stopped answering, or it gave no state for a "
         "GPU's NVLinks. It only warns if those were read before the run.",
         "See whether `nvidia-smi` works."},
    [FINDING_MAYBE_SLOWER] = {"maybe-slower", SEVERITY_NO_VERDICT,
                              "A case seems slower than its baseline, but not beyond doubt. It "
                              "only warns where other guests commonly cause as much.",
                              "Use more `--rounds`, or several runs on each side."},
    [FINDING_DISTURBED] =
        {"disturbed", SEVERITY_NO_VERDICT,
         "A case's rounds are slower than its baseline's, but its undisturbed rate is not. The "
         "cause is other work or an intermittent fault. A small loss only warns.",
         "Stop other work, or run `truepeak soak` to look for an intermittent fault."},
    [FINDING_LOWER_CLOCK] = {"lower-clock", SEVERITY_NO_VERDICT,
                             "A virtual machine is slower than its baseline because its host gives "
                             "it less turbo. A small loss only warns.",
                             "Run again later, and ask the provider if the clock stays low."},
    [FINDING_MISSING_CASE] = {"missing-case", SEVERITY_NO_VERDICT,
                              "The earlier side of a comparison has a case or a device that the "
                              "later side did not measure.",
                              "Use one profile and the same devices for both sides."},
    [FINDING_NOT_COMPARED] =
        {"not-compared", SEVERITY_NO_VERDICT,
         "Some cases failed or have too few rounds, or the two sides have no case in common.",
         "Use one profile for both sides. For nccl-tests, give `-N 10`."},
    [FINDING_NO_CONTENDER] = {"no-rival", SEVERITY_NO_VERDICT,
                              "In `versus`, no contender but truepeak ran.",
                              "Run `make frameworks`, or give `--python`."},
    [FINDING_PART_UNJUDGED] =
        {"part-unjudged", SEVERITY_NO_VERDICT,
         "A part was measured, but its answers were not checked or its speed was not held against "
         "an expectation.",
         "Add a `gemm` case or a floor to the profile."},
    [FINDING_LINKS_UNTESTED] =
        {"links-untested", SEVERITY_NO_VERDICT,
         "An imported job did not use the links that it seems to test: each process ran alone, or "
         "variables sent one host's traffic through the network. It is only a note where each "
         "host ran a whole job of its own.",
         "Build nccl-tests with `MPI=1`, against the MPI that starts it."},
    [FINDING_NOTHING_JUDGED] =
        {"nothing-judged", SEVERITY_NO_VERDICT,
         "No case that ran has a floor, or no part's state could be read and judged.",
         "Add a `gemm` case or a floor."},
    [FINDING_OUTPUT_UNSAVED] = {"output-unsaved", SEVERITY_NO_VERDICT,
                                "The file of `--save-output` could not be written.",
                                "Give another path."},
    [FINDING_OUT_OF_TIME] =
        {"out-of-time", SEVERITY_NO_VERDICT,
         "The budget ended before some cases had a round, or before a slow link was retested.",
         "Raise `--budget`."},
    [FINDING_UNREADABLE_RUN] = {"unreadable-run", SEVERITY_NO_VERDICT,
                                "One of several runs given to `report`, or a host's run under "
                                "`nodes/`, could not be read. The rest are judged.",
                                "Copy that run again, or repeat it."},
    [FINDING_UNKNOWN_FILE] = {"unknown-file", SEVERITY_NO_VERDICT,
                              "One of several files given to `import` is empty, is no text, or has "
                              "no known output. The rest are judged.",
                              "Leave it out, or unpack it if it is an archive."},
    [FINDING_POWER_LOSS] =
        {"power-loss", SEVERITY_NO_VERDICT,
         "The journal of `soak --pulse` ends during the pulses, so the host may have lost power.",
         "Read the BMC's event log, and check the power supplies, their cables and the circuit."},
    [FINDING_INCOMPLETE] = {"incomplete", SEVERITY_NO_VERDICT, "The run was interrupted or killed.",
                            "Run it again."},
    [FINDING_SLOW_BLAS] = {"slow-blas", SEVERITY_WARN,
                           "The system's BLAS is under the floor. The hardware may be fine, but "
                           "programs that use this BLAS will be slow.",
                           "Install a recent OpenBLAS."},
    [FINDING_SHARED_CORE] = {"shared-core", SEVERITY_WARN,
                             "A virtual machine's CPUs do under 75% of what their cores can do in "
                             "a cycle, so they probably share those cores.",
                             "Get dedicated cores."},
    [FINDING_UNIT_UNUSED] =
        {"unit-unused", SEVERITY_WARN,
         "oneDNN or [a kernel of the decoder](attention.md#the-cpus-kernels) leaves the CPU's "
         "matrix unit unused, or a GPU's library [refuses a "
         "layer](decoder-gpus.md#when-a-library-refuses), so the figure is too low and is not "
         "judged.",
         "For oneDNN, install [a recent one](installing.md#onednn), and unset "
         "`ONEDNN_MAX_CPU_ISA`."},
    [FINDING_LIBRARY_THREADS] = {"library-threads", SEVERITY_INFO,
                                 "OpenBLAS was built for fewer threads than the case has, so it is "
                                 "judged against the peak of that many.",
                                 "Nothing."},
    [FINDING_UNEVEN_PAIR] = {"uneven-pair", SEVERITY_WARN,
                             "One of two cores, NUMA nodes, GPUs or links is slower than the "
                             "other, but not by enough to fail.",
                             "Compare it with another machine."},
    [FINDING_FAST_OUTLIER] =
        {"fast-outlier", SEVERITY_WARN,
         "A few parts are faster than their peers by the margin, and are not the reference. "
         "Either they are overclocked, or all the others are slow.",
         "Compare the clocks and power limits of both kinds."},
    [FINDING_OVER_PEAK] =
        {"over-peak", SEVERITY_INFO,
         "GEMM is well over the ceiling, so its library used instructions that `peak` did not.",
         "Ignore that share of the peak."},
    [FINDING_SKIPPED] = {"skipped", SEVERITY_INFO,
                         "A case that is not required could not run, for example because the "
                         "device lacks its type. It warns where `memtest` got too little memory.",
                         "Nothing."},
    [FINDING_CONTENTION_UNKNOWN] =
        {"contention-unknown", SEVERITY_INFO,
         "The kernel does not report how long threads wait, so other work would have gone unseen.",
         "Make sure that the machine is idle."},
    [FINDING_NO_GPU] = {"no-gpu", SEVERITY_INFO, "No GPU was found, so only the CPU was tested.",
                        "If there is one, run `truepeak info`."},
    [FINDING_CORES_UNTESTED] =
        {"cores-untested", SEVERITY_WARN,
         "The launcher's binding kept the check from half or more of a host's cores.",
         "Give the launcher the flag in the message."},
    [FINDING_MPI_TRANSPORT] = {"mpi-transport", SEVERITY_WARN,
                               "The site's Open MPI settings keep jobs on TCP although the hosts "
                               "have RDMA adapters, or MPI did not work over those adapters.",
                               "Remove that setting, or give your jobs the run's variables."},
    [FINDING_SHARED_CORES] =
        {"shared-cores", SEVERITY_WARN,
         "Ranks share cores, so their figures are lower than on separate machines.",
         "Use fewer ranks on each host."},
    [FINDING_VERSION_DRIFT] = {"version-drift", SEVERITY_WARN,
                               "Some hosts differ from the rest, or a host from its baseline, in a "
                               "version or a setting: the kernel, the GPU driver, a library, "
                               "firmware or another of the [compared facts](facts.md).",
                               "Make those hosts like the rest."},
    [FINDING_SMALLER_HOST] = {"smaller-host", SEVERITY_WARN,
                              "Some hosts have fewer parts than others with the same CPU and GPU "
                              "models, and may be built so.",
                              "If they should be alike, give `--expect` to make this a failure."},
    [FINDING_PORT_ERRORS] =
        {"port-errors", SEVERITY_WARN,
         "A port's error counters rose, or are saturated. It fails for integrity errors, buffer "
         "overruns, or over 120 symbol errors an hour.",
         "Reseat or replace its cable."},
    [FINDING_GPUS_HIDDEN] =
        {"gpus-hidden", SEVERITY_WARN,
         "`CUDA_VISIBLE_DEVICES` or a container hides some of the machine's GPUs from the run.",
         "Unset it to test them all."},
    [FINDING_TOO_MANY_DEVICES] = {"too-many-devices", SEVERITY_WARN,
                                  "There are more nodes, GPUs, cores or active fabric ports than "
                                  "`--expect` asks for, or there is more memory.",
                                  "Correct `--expect`."},
    [FINDING_PEAK_UNKNOWN] =
        {"peak-unknown", SEVERITY_INFO,
         "A GPU is not a known product. Its peaks are worked out from what it reports, and its "
         "floors are low.",
         "Give `--as`, or add the product to a profile."},
    [FINDING_LOW_UTILISATION] =
        {"low-utilisation", SEVERITY_WARN,
         "A GPU had work for under 95% of a soak, so it was not loaded as hard as it should be.",
         "Stop other work on the host's CPUs, or give a larger `size`."},
    [FINDING_SLOW_GUEST_LINKS] =
        {"slow-guest-links", SEVERITY_WARN,
         "In a virtual machine, no GPU's transfers to or from the host reach the floor of its "
         "link. "
         "A rate of a few GB/s still fails.",
         "Ask the provider whether that rate is usual for this kind of instance."},
    [FINDING_POWER_LIMITED] = {"power-limited", SEVERITY_WARN,
                               "A GPU's power limit is under its default.",
                               "Raise it with `nvidia-smi -pl`, unless it is intended."},
    [FINDING_PCIE_REPLAYS] =
        {"pcie-replays", SEVERITY_WARN,
         "During the run or since the baseline, a GPU's PCIe link resent more packets than a bit "
         "error rate of 1 in 10^12 explains: over 30 a minute on PCIe 5.0 x16. It fails at ten "
         "times that rate, from 1,000 packets.",
         "Reseat the GPU and its riser."},
    [FINDING_ECC_CORRECTED] = {"ecc-corrected", SEVERITY_WARN,
                               "A GPU corrected ECC errors during the run, or since the baseline.",
                               "Replace the GPU if the count keeps rising."},
    [FINDING_ECC_LIFETIME] =
        {"ecc-lifetime", SEVERITY_WARN,
         "In its lifetime, a GPU has had uncorrectable ECC errors, or over 10,000 corrected ones "
         "in SRAM or 20 million in DRAM. It has been reset since the last uncorrectable one.",
         "Replace the GPU if the count keeps rising."},
    [FINDING_ECC_HISTORY] =
        {"ecc-history", SEVERITY_FAIL,
         "A GPU has had uncorrectable ECC errors, and has not been reset since.",
         "Reset the GPU, and then run a soak."},
    [FINDING_REMAP_PENDING] =
        {"remap-pending", SEVERITY_FAIL,
         "A bad row or page of a GPU's memory stays in use until the next reset. It only warns for "
         "a remap that has finished, or a repair that waits.",
         "Reset the GPU with `nvidia-smi -r`."},
    [FINDING_SXID] = {"sxid", SEVERITY_FAIL,
                      "The driver reported an error of an NVSwitch. It only warns if the error was "
                      "not fatal, is over, or followed the loss of a GPU.",
                      "Restart the server, and have the baseboard checked if it returns."},
    [FINDING_FABRIC_UNHEALTHY] =
        {"fabric-unhealthy", SEVERITY_FAIL,
         "A GPU has not joined its NVLink fabric, or the fabric reports a fault. It only warns for "
         "limited capacity, or while GPUs join just after a boot.",
         "Restart nvidia-fabricmanager, and read its log."},
    [FINDING_NVLINK_ERRORS] =
        {"nvlink-errors", SEVERITY_FAIL,
         "A GPU's NVLinks counted errors. It only warns unless a link newly needed a recovery, or "
         "from Blackwell on, failed one.",
         "Reset the GPU, and have its bridge or baseboard checked if they return."},
    [FINDING_ECC_LIMIT] =
        {"ecc-limit", SEVERITY_FAIL,
         "A GPU's memory has had more errors than its maker allows, or is past repair.",
         "Replace the GPU."},
    [FINDING_PCIE_ERRORS] = {"pcie-errors", SEVERITY_FAIL,
                             "A part's PCIe link, or a bridge above it, reported errors. It only "
                             "warns unless one was fatal, or the device no longer answers.",
                             "Reseat the part and its riser."},
    [FINDING_ADAPTER_FAILED] = {"adapter-failed", SEVERITY_FAIL,
                                "A network adapter's firmware failed, it fell off the bus, or its "
                                "driver did not start it.",
                                "Restart the server, and replace the adapter if it returns."},
    [FINDING_MEMORY_ERROR] = {"memory-error", SEVERITY_FAIL,
                              "The host's memory had an uncorrectable error.",
                              "Replace the module."},
    [FINDING_MACHINE_CHECK] =
        {"machine-check", SEVERITY_FAIL,
         "The CPU reported a hardware error. It only warns if the error was corrected.",
         "Read the BMC's event log, and have the server serviced."},
    [FINDING_DISK_FAILED] = {"disk-failed", SEVERITY_FAIL,
                             "An NVMe drive no longer answers, has disappeared, or reports that it "
                             "is failing. It only warns if a reset brought it back.",
                             "Replace the drive."},
    [FINDING_DISK_WORN] = {"disk-worn", SEVERITY_FAIL,
                           "An NVMe drive is past its rated life, or short of spare flash. From "
                           "80% of its life it warns.",
                           "Replace the drive."},
    [FINDING_STORAGE_CORRUPT] = {"storage-corrupt", SEVERITY_FAIL,
                                 "A test file read back other data than was written to it.",
                                 "Stop using this storage, and check its drives or servers."},
    [FINDING_STORAGE_IO_ERROR] = {"storage-io-error", SEVERITY_FAIL,
                                  "A read, a write or an fsync of a test file failed.",
                                  "Read the kernel's log, and check the drives or servers."},
    [FINDING_FILE_SYSTEM_STOPPED] = {"file-system-stopped", SEVERITY_FAIL,
                                     "A file system was shut down or made read-only after an "
                                     "error. Once it works again, it only "
                                     "warns.",
                                     "Check its drive, and repair the file system."},
    [FINDING_STORAGE_FULL] = {"storage-full", SEVERITY_NO_VERDICT,
                              "A folder could not be tested, for lack of space, inodes or quota.",
                              "Free some space, or give a smaller size."},
    [FINDING_NOT_READ] = {"not-read", SEVERITY_NO_VERDICT,
                          "Something that should be readable was not, so its state is unknown.",
                          "Inspect the host again, and read the kernel's log."},
    [FINDING_GPU_IN_USE] = {"gpu-in-use", SEVERITY_WARN,
                            "A process is on a GPU, or its memory is in use.",
                            "If no job should be running, end that process."},
    [FINDING_MIG_MISMATCH] =
        {"mig-mismatch", SEVERITY_WARN,
         "A GPU's MIG mode will change at its next reset, or differs from that of its siblings.",
         "Set the mode with `nvidia-smi -mig`, and reset the GPU."},
    [FINDING_INFOROM_CORRUPT] =
        {"inforom-corrupt", SEVERITY_WARN,
         "A GPU's InfoROM is corrupt, so its record of errors may be wrong.",
         "Power-cycle the server, and have the GPU serviced if it stays."},
    [FINDING_ACS_ON] =
        {"acs-on", SEVERITY_WARN,
         "On bare metal, ACS sends the traffic between GPUs and adapters through the CPU.",
         "Turn ACS off in the firmware."},
    [FINDING_IOMMU_ON] = {"iommu-on", SEVERITY_WARN,
                          "On bare metal, the IOMMU translates the GPUs' addresses, which slows "
                          "traffic between them.",
                          "Start the kernel with `iommu=pt`."},
    [FINDING_NO_GPUDIRECT] = {"no-gpudirect", SEVERITY_WARN,
                              "The host has GPUs and RDMA ports, and nothing that lets them reach "
                              "each other directly; or NCCL sent its data through host memory. It "
                              "fails where that takes GPUs with NVLinks under their floor.",
                              "Run `modprobe nvidia-peermem`, or use the open kernel module."},
    [FINDING_MEMORY_CORRECTED] =
        {"memory-corrected", SEVERITY_WARN,
         "The host's memory has corrected many errors, or any during `memtest`, or the kernel has "
         "taken some of it out of use.",
         "Replace the module if the count keeps rising."},
    [FINDING_UNEVEN_NUMA] = {"uneven-numa", SEVERITY_WARN,
                             "A NUMA node has less memory than the largest.",
                             "Look for a dead or missing module with `dmidecode -t memory`."},
    [FINDING_CPU_GOVERNOR] = {"cpu-governor", SEVERITY_WARN,
                              "The CPU's frequency governor is not `performance`, and its driver "
                              "does not leave the clock to the CPU.",
                              "Run `cpupower frequency-set -g performance`."},
    [FINDING_MEMLOCK_LIMITED] = {"memlock-limited", SEVERITY_WARN,
                                 "The host has RDMA ports, and locked memory is limited.",
                                 "Set `memlock` to `unlimited` for jobs."},
    [FINDING_MISSING_FOLDER] =
        {"missing-folder", SEVERITY_FAIL,
         "A host cannot use a folder that at least half of the hosts can, or has a local disk "
         "there in place of their shared file system.",
         "Mount it as on the other hosts."},
    [FINDING_SLOW_DISK] =
        {"slow-disk", SEVERITY_FAIL,
         "A disk is slower than like ones, in its host or in others. It only warns in a virtual "
         "machine and for a volume on a network, whose speed may be a quota.",
         "Check its cooling and firmware, and trim its file system; then suspect the drive."},
    [FINDING_SLOW_CLIENT] =
        {"slow-client", SEVERITY_FAIL,
         "A host is slower on a shared file system than like hosts, even with the others idle. "
         "Where it could not be measured alone, it has no verdict.",
         "Compare its mount options, client version and storage network with the other hosts'."},
    [FINDING_PAGE_CACHE] =
        {"page-cache", SEVERITY_WARN,
         "A folder's reads came from memory, so their speed is not judged. Where a profile gives "
         "them a floor, there is no verdict.",
         "Test a file system that allows direct I/O."},
    [FINDING_UNEVEN_CLIENTS] =
        {"uneven-clients", SEVERITY_WARN,
         "A shared file system gives some hosts a smaller share when all load it at once, though "
         "they keep up alone.",
         "Check the servers' scheduling and the switches on the way to them."},
    [FINDING_DISK_FULL] = {"disk-full", SEVERITY_WARN, "A local file system is nearly full.",
                           "Free some space."},
    [FINDING_ENGINE_FALLBACK] =
        {"engine-fallback", SEVERITY_WARN,
         "nvbandwidth was missing, hung or gave no figure, so the built-in engine ran.",
         "Install or fix nvbandwidth."},
    [FINDING_WIDE_INTERVAL] = {"wide-interval", SEVERITY_INFO,
                               "A compared case varies enough to hide a slowdown.",
                               "Use more `--rounds`, or a quieter machine."},
    [FINDING_UNCHECKED] = {"unchecked", SEVERITY_INFO,
                           "An imported log shows no check of some answers.",
                           "For nccl-tests, give `-c 1`."},
    [FINDING_SPLIT_JOB] = {"split-job", SEVERITY_INFO,
                           "An imported job was split into groups that ran at once.",
                           "Unset `NCCL_TESTS_SPLIT` to test all ranks together."},
    [FINDING_OP_INFERRED] = {"op-inferred", SEVERITY_INFO,
                             "An imported log does not name its collective. It warns if the "
                             "collective cannot be inferred.",
                             "Give `--op`."},
    [FINDING_RANKS_UNKNOWN] =
        {"ranks-unknown", SEVERITY_INFO,
         "An OSU log does not say how many ranks ran, so its figures are times.",
         "Give `--ranks`."},
};
