#include "checks/vendor_table.h"

const vendor_advice gpu_advice = {
    .after_crash = "Look for Xid in the kernel's log, and run that case alone with `truepeak run`.",
    .after_hang =
        "A GPU that hangs needs `nvidia-smi -r` or a restart. If it is only slow, raise --timeout.",
    .locked_clocks = "Look for locked clocks (`nvidia-smi -rgc -rmc` frees them); if there are "
                     "none, the GPU itself is likely to be weak.",
    .direct_links_down = "The likely cause is that some of its NVLinks are down.",
    .direct_link_errors =
        "Look at `nvidia-smi nvlink -e` for errors, and at the fabric manager's log.",
    .missing_gpus =
        "Compare lspci with `nvidia-smi -L`, and look for NVRM and Xid in the kernel's log.",
    .socket_fallback = "Install rdma-core and UCX, give a container /dev/infiniband, and look for "
                       "NCCL_IB_DISABLE, UCX_TLS and OMPI_MCA_btl in the environment.",
    .debug_logging = "with NCCL_DEBUG=WARN for nccl-tests",
    .topology_command = "nvidia-smi topo -m",
    .driver_library = "nvml",
};
