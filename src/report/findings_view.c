/* A run's findings and its verdict. */
#include "report/case_cell.h"
#include "report/sections.h"
#include "report/verdicts.h"
#include "util/hostlist.h"
#include "util/text.h"

#include <stdlib.h>

enum { MOST_LISTED_HOSTS = 4 };

/* `alike` are the findings that have one message. They share a line, which lists their hosts. */
static void add_finding(const run *sealed, const index_list *alike, page *out)
{
    const finding *first = &sealed->findings.items[alike->items[0]];
    name_set hosts = {0};
    FOR_EACH (index, alike) {
        if (!text_is(sealed->findings.items[*index].host, ALL_HOSTS)) {
            name_set_add(&hosts, sealed->findings.items[*index].host);
        }
    }
    char *list = hostlist_write(&hosts.names, MOST_LISTED_HOSTS);
    const bool with_hosts = *list &&
                            (has_several_hosts(sealed) || text_is(first->code, "host-missing")) &&
                            strncmp(first->message, list, strlen(list)) != 0;
    const char *severity = severity_names[first->severity];
    page_item(out, tone_of(severity), severity, "%s%s%s [%s]", with_hosts ? list : "",
              with_hosts ? ": " : "", first->message, first->code);
    free(list);
    name_set_free(&hosts);
}

/* Failures come first and warnings next, since HTML folds the end of a long list. */
void add_findings(const run *sealed, page *out)
{
    static const tone order[] = {TONE_BAD, TONE_DOUBTFUL, TONE_PLAIN};
    index_groups by_message = {0};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        FOR_EACH (each, &sealed->findings) {
            if (tone_of(severity_names[each->severity]) == order[i]) {
                groups_add(&by_message, each->message, (size_t)(each - sealed->findings.items));
            }
        }
    }
    if (by_message.count > 0) {
        page_text(out, TONE_STRONG, "Findings");
    }
    FOR_EACH (alike, &by_message) {
        add_finding(sealed, &alike->members, out);
    }
    groups_free(&by_message);
}

static void add_scope(const string_list *phrases, const char *lead, page *out)
{
    if (phrases->count > 0) {
        char *text = string_list_join(phrases, ", ");
        page_item(out, TONE_PLAIN, lead, "%s", text);
        free(text);
    }
}

void add_verdict(const run *sealed, page *out)
{
    const char *word = verdict_names[sealed->verdict];
    page_text(out, word ? tone_of(word) : TONE_STRONG, "Verdict: %s%s",
              word ? word : "none on speed; `truepeak check` gives one",
              sealed->incomplete ? " (incomplete run)" : "");
    add_scope(&sealed->judged, "judged", out);
    add_scope(&sealed->measured_only, "only measured", out);
    if (*or_empty(sealed->exclude)) {
        page_text(out, TONE_STRONG, "Failed or missing hosts, for sbatch and srun:");
        page_block(out, BLOCK_VERBATIM);
        page_cell(out, TONE_PLAIN, "--exclude=%s", sealed->exclude);
    }
}
