#include "commands/table.h"

#include "util/alloc.h"

const command commands[] = {
    {"check", COMMAND_CHECK, NULL, "test this machine or a cluster, and give a verdict",
     command_check},
    {"run", COMMAND_RUN, "WORKLOAD... [AXIS=V[,V...]]...",
     "measure chosen cases, and judge no speed", command_run},
    {"soak", COMMAND_SOAK, "[AXIS=VALUE]...",
     "burn in: load every device at once, and check every product", command_soak},
    {"versus", COMMAND_VERSUS, "WORKLOAD [AXIS=V[,V...]]...",
     "race frameworks on matmul, mlp, resnet50 or bert", command_versus},
    {"advise", COMMAND_ADVISE, NULL, "whether gradient compression pays on a link, and which codec",
     command_advise},
    {"study", COMMAND_STUDY, "[PLAN]", "how the way of measuring changes the result",
     command_study},
    {"import", COMMAND_IMPORT, "FILE...",
     "judge the output of nccl-tests, nvbandwidth or OSU as a run", command_import},
    {"compare", COMMAND_COMPARE, "BEFORE AFTER",
     "what changed between two runs, or two sets of runs", command_compare},
    {"report", COMMAND_REPORT, "RUN...",
     "show saved runs again, and find the slow nodes among them", command_report},
    {"list", COMMAND_LIST, NULL, "the workloads and their axes", command_list},
    {"info", COMMAND_INFO, NULL, "the machine, its GPUs, and the libraries found or missing",
     command_info},
    {0},
};

_Static_assert(COUNT_OF(commands) <= MOST_COMMANDS, "raise MOST_COMMANDS");
