/* The order of a run's page: the verdict, the faults, the warnings, the parts, the machine and the
 * figures; and the order of its charts. */
#include "report/case_cell.h"
#include "report/log_summary.h"
#include "report/sections.h"
#include "report/storage_view.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_HOSTS_IN_MATRIX = 10, MOST_FOLDED_RESULTS = 2000 };

const command_view *owning_view(const document *shown)
{
    FOR_EACH_VIEW (each, shown) {
        if ((*each)->owns && (*each)->owns(shown->sealed)) {
            return *each;
        }
    }
    return NULL;
}

bool is_shown_by_command(const document *shown, const result *measured)
{
    FOR_EACH_VIEW (each, shown) {
        if ((*each)->shows && (*each)->shows(measured)) {
            return true;
        }
    }
    return false;
}

/* In a fleet, the spread stands for each result that did not fail, but for the links of a few
 * hosts. Skipped cases are left out too. */
static bool is_covered_by_fleet(const run *sealed, const result *measured)
{
    const bool in_matrix =
        is_host_link(measured) && sealed->manifest.hosts.count <= MOST_HOSTS_IN_MATRIX;
    return (!isnan(measured->fleet_median) && measured->verdict != VERDICT_FAIL && !in_matrix) ||
           (sealed->fleet.count > 0 && measured->status == STATUS_SKIPPED);
}

/* The results that no other section shows. */
static index_list results_to_list(const document *shown)
{
    const run *sealed = shown->sealed;
    index_list listed = {0};
    FOR_EACH (each, &sealed->results) {
        if (!is_covered_by_fleet(sealed, each) && !is_timed_collective(each) &&
            !is_timed_codec(each) && !is_shown_by_command(shown, each)) {
            *LIST_ADD(&listed) = (size_t)(each - sealed->results.items);
        }
    }
    return listed;
}

static void lay_out_figures(const document *shown, bool in_full, page *out)
{
    const run *sealed = shown->sealed;
    const command_view *owner = owning_view(shown);
    if (owner) {
        owner->body(sealed, out);
        return;
    }
    if (!in_full && has_many_logged_results(sealed)) {
        add_log_summary(sealed, out);
        add_legend(sealed, out);
        return;
    }
    add_fleet(sealed, out);
    index_list listed = results_to_list(shown);
    add_results(sealed, &listed, out);
    add_decoders(sealed, &listed, out);
    add_networks(sealed, &listed, out);
    add_soak(sealed, &listed, out);
    free(listed.items);
    add_storage(shown, out);
    if (sealed->verdict == VERDICT_NONE) {
        add_coverage(sealed, out);
    }
    add_scaling(sealed, out);
    add_collectives(sealed, out);
    add_codecs(sealed, out);
    FOR_EACH_VIEW (each, shown) {
        if ((*each)->section) {
            (*each)->section(sealed, out);
        }
    }
    add_legend(sealed, out);
    add_beside(sealed, out);
    add_comparison(sealed, out);
}

void lay_out_body(const document *shown, page *out)
{
    lay_out_figures(shown, shown->sealed->results.count <= MOST_FOLDED_RESULTS, out);
}

/* A run with no verdict to give starts with its machine. */
static bool leads_with_verdict(const document *shown)
{
    return shown->sealed->verdict != VERDICT_NONE && !owning_view(shown);
}

static void add_machine(const document *shown, page *out)
{
    add_heading(shown->sealed, out);
    if (!owning_view(shown)) {
        add_devices(shown->sealed, out);
    }
}

void lay_out_lead(const document *shown, const outline *known, page *out)
{
    if (!leads_with_verdict(shown)) {
        add_machine(shown, out);
        add_faults(known, "Faults", out);
        add_doubts(known, out);
        return;
    }
    add_verdict(known, out);
    add_faults(known, NULL, out);
    add_doubts(known, out);
    if (is_inspection(shown->sealed)) {
        add_unknown(shown->sealed, out);
    }
    add_parts(known, out);
    add_coverage(shown->sealed, out);
}

void lay_out_context(const document *shown, const outline *known, page *out)
{
    add_effects(known, out);
    if (leads_with_verdict(shown)) {
        page_title(out, is_inspection(shown->sealed) ? "What was read" : "What was measured");
        add_machine(shown, out);
        add_state(known, out);
    }
}

void lay_out_closing(const document *shown, const outline *known, page *out)
{
    add_notes(known, out);
    add_findings_in_full(known, out);
    if (!owning_view(shown)) {
        add_scope(known, out);
    }
    if (!is_inspection(shown->sealed) || !leads_with_verdict(shown)) {
        add_unknown(shown->sealed, out);
    }
}

void lay_out_page(const document *shown, page *out)
{
    if (!shown->sealed) {
        shown->layout(shown->item, out);
        return;
    }
    outline known = outline_of(shown->sealed);
    lay_out_lead(shown, &known, out);
    lay_out_context(shown, &known, out);
    lay_out_figures(shown, false, out);
    lay_out_closing(shown, &known, out);
    /* Again, for a script that takes the last line. */
    add_exclusion(shown->sealed, out);
    outline_free(&known);
}

chart_list run_charts(const document *shown)
{
    const run *sealed = shown->sealed;
    chart_list charts = {0};
    chart_comparison(sealed, &charts);
    chart_soak(sealed, &charts);
    chart_fleet(sealed, &charts);
    FOR_EACH_VIEW (each, shown) {
        if ((*each)->early_charts) {
            (*each)->early_charts(sealed, &charts);
        }
    }
    chart_shares(shown, &charts);
    chart_roofline(sealed, &charts);
    chart_sizes(sealed, &charts);
    chart_links(sealed, &charts);
    chart_codecs(sealed, &charts);
    FOR_EACH_VIEW (each, shown) {
        if ((*each)->late_charts) {
            (*each)->late_charts(sealed, &charts);
        }
    }
    return charts;
}
