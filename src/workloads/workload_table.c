/* Every workload, in the order in which `truepeak list` shows them. */
#include "workloads/workload.h"

extern const workload peak_workload;
extern const workload gemm_workload;
extern const workload memory_workload;
extern const workload memtest_workload;
extern const workload sha256_workload;
extern const workload integrity_workload;
extern const workload transfer_workload;
extern const workload rdma_workload;
extern const workload storage_workload;
extern const workload launch_workload;
extern const workload mlp_workload;
extern const workload resnet50_workload;
extern const workload bert_workload;
extern const workload decoder_workload;
extern const workload attention_workload;
extern const workload collective_workload;
extern const workload link_workload;
extern const workload compress_workload;
extern const workload codec_workload;
extern const workload gradient_workload;

/* clang-format off */
const workload *const workloads[] = {
    &peak_workload,
    &gemm_workload,
    &memory_workload,
    &memtest_workload,
    &sha256_workload,
    &integrity_workload,
    &transfer_workload,
    &rdma_workload,
    &storage_workload,
    &launch_workload,
    &mlp_workload,
    &resnet50_workload,
    &bert_workload,
    &decoder_workload,
    &attention_workload,
    &collective_workload,
    &link_workload,
    &compress_workload,
    &codec_workload,
    &gradient_workload,
    NULL,
};
/* clang-format on */
