#include "commands/versus/adapter.h"

#include "commands/versus/matchups.h"
#include "commands/versus/process.h"
#include "util/embedded.h"
#include "util/schema_json.h"
#include "util/text.h"

#include <stdlib.h>
#include <unistd.h>

/* The text of each module that contenders/boot.py is to load. */
static json_t *sources_of(const char *modules)
{
    json_t *sources = json_pack("{ss}", "race", embedded_file("race.py"));
    string_list names = {0};
    text_words(modules, &names);
    FOR_EACH (name, &names) {
        char *file = format_string("%s.py", *name);
        json_object_set_new(sources, *name, json_string(embedded_file(file)));
        free(file);
    }
    string_list_free(&names);
    return sources;
}

char *write_job(const adapter *self)
{
    const planned_case *which = self->which;
    const contender *who = contender_of(which);
    json_t *job =
        json_pack("{ss ss ss ss sI so so}", "workload", which->workload->name, "dtype",
                  property_text(&which->params, "dtype"), "device", contender_device(which), "mode",
                  who->mode, "threads", (json_int_t)(which->site.gpu ? 1 : which->site.threads),
                  "data", json_sprintf("/proc/%d/fd/%d", getpid(), self->supervisor->operand_file),
                  "output", json_sprintf("/proc/%d/fd/%d", getpid(), self->output_file));
    json_object_update_new(job, schema_encode(&tensor_index_schema, self->tensors));
    json_object_del(json_object_get(job, "tensors"), ANSWER_TENSOR);
    if (property_has(&which->params, "phase")) {
        json_object_set_new(job, "phase", json_string(property_text(&which->params, "phase")));
    }
    if (who->modules) {
        json_object_set_new(job, "packages", json_string(who->packages));
        json_object_set_new(job, "sources", sources_of(who->modules));
    }
    char *line = json_line(job);
    json_decref(job);
    return line;
}
