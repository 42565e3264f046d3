/* A GPU back end: all that shared code needs of one vendor's or one standard's software. Each has a
 * folder here, and a row in backend_table.c. */
#pragma once

#include "backends/collectives.h"
#include "backends/decoder_engine.h"
#include "backends/gemm.h"
#include "backends/gpu/gpu.h"
#include "backends/gpu/layer_library.h"
#include "backends/monitor.h"
#include "backends/network_engine.h"
#include "backends/transfer.h"

/* A GPU that the management library or the kernel lists, whether or not the driver offers it. */
typedef struct {
    const char *pci, *name, *serial; /* each is NULL where it is unknown */
    const char *problem;             /* why it cannot be opened or used, or NULL */
    double index;                    /* in the management library, or NAN */
    gpu_fault fault;
    bool withheld; /* a container, a job or the administrator keeps it from us */
} managed_gpu;

/* What one back end found. It starts zeroed. */
typedef struct {
    gpu_list gpus;             /* by their index */
    LIST(managed_gpu) managed; /* the management library's come first, in its order */
    const char *problem;       /* why there are no GPUs, or what `fault` is; otherwise NULL */
    gpu_fault fault;           /* the driver's own */
    bool crashed;              /* the discovery crashed, hung or was stopped */
} gpu_discovery;

extern const schema managed_gpu_schema, gpu_discovery_schema;

/* For a back end's `discover`: appends a GPU, with its device name and index. */
gpu_info *discovery_add_gpu(gpu_discovery *found, const char *back_end_name);

/* NULL where the driver offers no GPU at that PCI address. */
const gpu_info *discovery_gpu_at(const gpu_discovery *found, const char *address);

/* Whether `managed` has a GPU at that PCI address. */
bool discovery_manages(const gpu_discovery *found, const char *address);

/* These two copy their texts. `version` may be NULL. */
void gpu_add_library(gpu_info *gpu, const char *name, const char *path, const char *version);
gpu_gap *gpu_add_gap(gpu_info *gpu, const char *part, const char *reason);

typedef enum {
    VARIABLES_RECORDED,  /* they affect speed, so the manifest lists them */
    VARIABLES_WITHHELD,  /* workers do not inherit them: they make one type run as another */
    VARIABLES_FORWARDED, /* the launcher passes them to the other hosts */
    VARIABLE_ROLES
} variable_role;

typedef struct {
    const char *name;  /* as in --device: "cuda" */
    const char *title; /* in messages: "CUDA" */

    /* The vendor whose GPUs it drives. One row has 0 and NULL, and takes all the others. */
    long vendor_id;
    const char *vendor;
    const char *missing_advice; /* for a GPU on the PCI bus that it does not show */

    /* These two are NULL where the back end has none. */
    const char *visible_devices_variable;         /* it takes GPUs' UUIDs */
    const char *const *variables[VARIABLE_ROLES]; /* NULL-terminated prefixes of NAME=VALUE */

    /* These load the driver, so only a worker may call them. `library_folder` may be NULL. */
    gpu_discovery (*discover)(const char *library_folder);
    bool (*open)(const gpu_info *gpu, gpu_device **opened, error *problem);

    const char *gemm_library; /* its name among a GPU's libraries */
    const gemm_ops *gemm;

    /* Each of these six is NULL where the back end has none. */
    const health_ops *health;
    const network_engine_ops *networks;
    const decoder_engine_ops *decoders;
    const layer_library_ops *layer_library;
    const collective_ops *collectives;
    transfer_program *run_transfer_program;

    double compile_seconds; /* to allow for its libraries' first call */
    /* Its GEMM library uses the matrix units and comes near the peak, so its speed is judged. */
    bool gemm_reaches_peak;
    bool reaches_peers; /* its GPUs can use each other's memory */
    bool reaches_host;  /* its kernels can use the host's pinned memory */
} back_end;

/* NULL for a name that no row has, and for NULL. */
const back_end *find_back_end(const char *name);

/* NULL where `gpu` is NULL, as for a case on the CPU. */
const back_end *back_end_of(const gpu_info *gpu);

/* The back end that should drive the GPUs of a PCI vendor. */
const back_end *back_end_of_vendor(double vendor_id);

/* Whether a back end gives that role to `entry`, which is NAME=VALUE. */
bool is_back_end_variable(variable_role role, const char *entry);

/* Opens a GPU through its back end. Only a worker may call it. */
bool gpu_open(const gpu_info *gpu, gpu_device **opened, error *problem);

/* Runs the transfer program of the request's GPU. Fails with ERROR_SYSTEM where the program is
 * missing or hangs, so that no other case need try it, and with ERROR_UNSUPPORTED where it has no
 * figure for this case. */
bool run_transfer_program(const transfer_request *request, transfer_result *result, error *problem);
