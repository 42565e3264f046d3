#include "checks/storage_words.h"

#include "util/text.h"
#include "util/units.h"

finding_subject on_disk_of(const result *each)
{
    return (finding_subject){each->host, each->device};
}

char *describe_rate(const result *each, double value)
{
    const char *op = property_text(&each->params, "op");
    if (text_is(op, "read") || text_is(op, "write")) {
        return format_string("%ss %s %s", op, figure_label(value).text, each->unit);
    }
    return format_string("gives %s %s%s", figure_label(value).text, each->unit,
                         text_is(op, "random-read") ? " in random reads" : "");
}

void report_cpu_wait(const result *each, const char *shortfall, double share, check_output *out)
{
    add_finding(out, FINDING_CONTENTION, on_disk_of(each),
                "%s Waiting for a CPU took %.0f%% of the time, which can explain that.", shortfall,
                100 * share);
    set_action(out, "Stop the other work on the CPUs, and check again.");
}
