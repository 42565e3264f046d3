#include "commands/table.h"

#include "commands/advise/advice.h"
#include "commands/soak/soak.h"
#include "commands/study/folder.h"
#include "commands/study/view.h"
#include "commands/versus/versus.h"

const command commands[] = {
    {"check", NULL, "test this machine or a cluster, and give a verdict", command_check,
     COMMAND_CHECK},
    {"inspect", NULL, "read the state of every part, with no load, and give a verdict",
     command_inspect, COMMAND_INSPECT},
    {"run", "WORKLOAD... [AXIS=V[,V...]]...", "measure chosen cases, and judge no speed",
     command_run, COMMAND_RUN, OPERANDS_WORKLOADS},
    {"soak", "[AXIS=VALUE]...", "burn in: load every device at once, and check every output",
     command_soak, COMMAND_SOAK},
    {"versus", "WORKLOAD [AXIS=V[,V...]]...",
     "compare frameworks on a product, a network or a language model", command_versus,
     COMMAND_VERSUS, .completions = " matmul mlp resnet50 bert decoder attention"},
    {"advise", NULL, "whether gradient compression pays on a link, and which codec", command_advise,
     COMMAND_ADVISE},
    {"study", "[PLAN]", "how the way of measuring changes the result", command_study, COMMAND_STUDY,
     OPERANDS_FILES, .keeps_logs = true},
    {"import", "FILE...", "judge the output of nvidia-smi, dmesg, ibstat, nccl-tests and others",
     command_import, COMMAND_IMPORT, OPERANDS_LOGS},
    {"compare", "BEFORE AFTER", "what changed between two runs, or two sets of runs",
     command_compare, COMMAND_COMPARE, OPERANDS_SIDES},
    {"report", "RUN...", "show saved runs again, and find the slow nodes among them",
     command_report, COMMAND_REPORT, OPERANDS_RUNS},
    {"list", NULL, "the workloads and their axes", command_list, COMMAND_LIST,
     .prints_no_run = true},
    {"info", NULL, "the machine, its GPUs, and the libraries found or missing", command_info,
     COMMAND_INFO, .prints_no_run = true},
    {0},
};

_Static_assert(COUNT_OF(commands) <= MOST_COMMANDS, "raise MOST_COMMANDS");

static const check *const added_checks[] = {
    &soak_check,
    &versus_check,
};

static summary_step *const added_summaries[] = {
    add_advice,
    NULL,
};

static const command_view *const added_views[] = {
    &study_view,
    &advice_view,
    &versus_view,
    NULL,
};

const command_additions all_additions = {
    .judging = {{added_checks, COUNT_OF(added_checks)}, added_summaries},
    .views = added_views,
    .owns_log_file = study_folder_owns,
};
