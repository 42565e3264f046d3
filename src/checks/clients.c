/* Judges the hosts that loaded a shared file system at once. A host fails only for what is its own:
 * it lacks the folder, has an error that most do not, or is slow with the others idle. */
#include "checks/client_groups.h"
#include "checks/statuses.h"
#include "checks/storage_words.h"
#include "model/limit.h"
#include "util/name_ranges.h"
#include "util/text.h"
#include "util/units.h"

#include <stdlib.h>

enum { MOST_NAME_BYTES = 120 };

/* Each folder gets one finding of a kind on a host, however many of its cases show it. */
typedef struct {
    const evidence *known;
    check_output *out;
    name_set reported;
} judging;

static bool is_first_report(judging *self, const char *host, const result *each, const char *kind)
{
    char *key = format_string("%s\t%s\t%s", host, property_text(&each->params, "path"), kind);
    const size_t before = self->reported.names.count;
    const bool is_first = name_set_add(&self->reported, key) == before;
    free(key);
    return is_first;
}

static bool lacks_folder(const result *each)
{
    return each->description->lacks_folder && !names_limit(each->reason);
}

static void report_lack(judging *self, const result *each)
{
    const finding_severity severity =
        self->known->judges_speed ? SEVERITY_FAIL : SEVERITY_NO_VERDICT;
    /* What follows is advice for a user who named a wrong folder. */
    const char *reason = or_empty(each->reason);
    const char *advice = strstr(reason, "; name a folder");
    if (is_first_report(self, each->host, each, "lack")) {
        add_finding_as(self->out, FINDING_MISSING_FOLDER, severity, on_disk_of(each),
                       "It lacks a folder that the other hosts have: %.*s.",
                       (int)(advice ? advice - reason : (ptrdiff_t)strlen(reason)), reason);
    }
}

/* Returns the finding, which is on that host. */
static finding *report_failure_on(judging *self, const result *each, const char *host)
{
    report_failure_of(self->known, each, self->out);
    finding *added = &self->out->findings.items[self->out->findings.count - 1];
    replace_string(&added->host, host);
    return added;
}

/* The fault is the file system's, or the user's, so it must drain no host. */
static void report_common_failure(judging *self, const client_group *group, const result *first,
                                  const name_set *hosts)
{
    finding *added = report_failure_on(self, first, ALL_HOSTS);
    char *names = name_ranges(hosts, MOST_NAME_BYTES);
    char *message = format_string("%s That was on %s; %zu hosts had trouble there: %s.",
                                  added->message, first->host, hosts->names.count, names);
    replace_string(&added->message, message);
    if (group->total != NO_INDEX) {
        const char *device = self->known->whole->results.items[group->total].device;
        replace_string(&added->device, device);
        replace_string(&added->part, disk_of_device(device));
    }
    free(message);
    free(names);
}

/* Reports the cases that were skipped, or else those that failed. */
static void report_failures(judging *self, const client_group *folder, bool skipped)
{
    const result *results = self->known->whole->results.items;
    index_list failed = {0};
    name_set clients = {0};
    name_set hosts = {0};
    FOR_EACH (index, &folder->clients) {
        const result *each = &results[*index];
        if (lacks_folder(each)) {
            report_lack(self, each);
            continue;
        }
        name_set_add(&clients, each->host);
        if (each->status != STATUS_OK && (each->status == STATUS_SKIPPED) == skipped &&
            !evidence_on(self->known, each)->unreached) {
            *LIST_ADD(&failed) = *index;
            name_set_add(&hosts, each->host);
        }
    }
    const bool is_common = hosts.names.count > 1 && 2 * hosts.names.count > clients.names.count;
    const result *worst = NULL;
    FOR_EACH (index, &failed) {
        const result *each = &results[*index];
        worst = !worst || each->status < worst->status ? each : worst;
        if (!is_common && is_first_report(self, each->host, each, status_names[each->status])) {
            report_failure_on(self, each, each->host);
        }
    }
    if (is_common && worst) {
        report_common_failure(self, folder, worst, &hosts);
    }
    name_set_free(&clients);
    name_set_free(&hosts);
    free(failed.items);
}

/* A sick server fails other clients in each case, so all cases of a folder count together. */
static void report_failures_by_folder(judging *self, const client_group_list *groups)
{
    const result *results = self->known->whole->results.items;
    client_group_list folders = {0};
    name_set paths = {0};
    FOR_EACH (group, groups) {
        FOR_EACH (index, &group->clients) {
            const size_t place =
                name_set_add(&paths, property_text(&results[*index].params, "path"));
            if (place >= folders.count) {
                LIST_ADD(&folders)->total = group->total;
            }
            *LIST_ADD(&folders.items[place].clients) = *index;
        }
    }
    FOR_EACH (folder, &folders) {
        report_failures(self, folder, false);
        report_failures(self, folder, true);
    }
    name_set_free(&paths);
    client_groups_free(&folders);
}

static void report_client(judging *self, const compared_client *client, finding_severity severity)
{
    const result *each = client->measured;
    const bool alone = client->alone.spread.count >= LEAST_PEERS;
    const peer *compared = alone ? &client->alone : &client->together;
    if (!is_first_report(self, each->host, each, "slow")) {
        return;
    }
    char *rate = describe_rate(each, compared->figure.value);
    const bool lacks_retest = severity == SEVERITY_NO_VERDICT && client->excusing_wait == 0;
    char *message =
        format_string("It %s on %s %s, %.0f%% under the %s of the hosts like it%s.", rate,
                      property_text(&each->params, "path"),
                      alone ? "with the other hosts idle" : "while all hosts load it",
                      100 * peer_shortfall(compared), figure_label(compared->spread.reference).text,
                      lacks_retest ? ", and was not retested" : "");
    if (client->excusing_wait > 0) {
        report_cpu_wait(each, message, client->excusing_wait, self->out);
    } else {
        add_finding_as(self->out, FINDING_SLOW_CLIENT, severity, on_disk_of(each), "%s", message);
    }
    if (lacks_retest) {
        set_action(self->out, "Check it again beside a healthy host, with time to spare.");
    }
    free(message);
    free(rate);
}

/* Whether the clients that lag under load are known to keep up alone, as far as they were tried. */
static bool is_shared_unevenly(const compared_client_list *all)
{
    bool any_cleared = false;
    FOR_EACH (each, all) {
        if (each->together.lags && each->alone.suspect) {
            return false;
        }
        any_cleared = any_cleared || (each->together.lags && peer_is_judged(&each->alone));
    }
    return any_cleared;
}

/* SEVERITY_UNKNOWN for a client that keeps up. */
static finding_severity severity_of(const compared_client *client, bool is_uneven)
{
    if (client->excusing_wait > 0) {
        return SEVERITY_NO_VERDICT;
    }
    if (client->rounds_alone >= LEAST_ROUNDS_FOR_INTERVAL && client->alone.suspect) {
        return client->alone.lags ? SEVERITY_FAIL : SEVERITY_WARN;
    }
    const bool in_doubt = peer_is_judged(&client->alone) ? client->alone.suspect
                                                         : client->together.lags && !is_uneven;
    return in_doubt ? SEVERITY_NO_VERDICT : SEVERITY_UNKNOWN;
}

static void report_uneven(judging *self, const client_group *group, const compared_client_list *all)
{
    const compared_client *worst = NULL;
    name_set hosts = {0};
    FOR_EACH (each, all) {
        if (each->together.lags && peer_is_judged(&each->alone) && !each->alone.suspect) {
            name_set_add(&hosts, each->measured->host);
            worst = worst && peer_shortfall(&worst->together) >= peer_shortfall(&each->together)
                        ? worst
                        : each;
        }
    }
    if (worst && group->total != NO_INDEX &&
        is_first_report(self, ALL_HOSTS, worst->measured, "uneven")) {
        const result *total = &self->known->whole->results.items[group->total];
        char *rate = describe_rate(worst->measured, worst->together.figure.value);
        char *names = name_ranges(&hosts, MOST_NAME_BYTES);
        add_finding(self->out, FINDING_UNEVEN_CLIENTS, (finding_subject){ALL_HOSTS, total->device},
                    "While all hosts load %s, %s %s, %.0f%% under the %s of the others. Alone, %s "
                    "kept up.",
                    property_text(&total->params, "path"), worst->measured->host, rate,
                    100 * peer_shortfall(&worst->together),
                    figure_label(worst->together.spread.reference).text, names);
        free(names);
        free(rate);
    }
    name_set_free(&hosts);
}

/* A server that is the limit gives a slow client its full share, so keeping up earns no pass. */
static void note_only_under_load(check_output *out, const result *each)
{
    char *phrase =
        format_string("storage %s on %s by clients that never ran alone",
                      property_text(&each->params, "op"), property_text(&each->params, "path"));
    add_measured_only(out, phrase);
    free(phrase);
}

/* Reports the clients whose slowness has that severity. */
static void judge_speeds(judging *self, const compared_client_list *all, finding_severity wanted)
{
    const bool is_uneven = is_shared_unevenly(all);
    FOR_EACH (each, all) {
        if (severity_of(each, is_uneven) != wanted) {
            continue;
        }
        if (wanted != SEVERITY_UNKNOWN) {
            report_client(self, each, wanted);
        }
        if (wanted == SEVERITY_WARN) {
            mark_warning(self->out, each->measured, FINDING_SLOW_CLIENT);
        } else if (wanted != SEVERITY_UNKNOWN) {
            mark_verdict(self->out, each->measured,
                         wanted == SEVERITY_FAIL ? VERDICT_FAIL : VERDICT_INCONCLUSIVE);
        } else if (peer_is_judged(&each->alone)) {
            mark_verdict(self->out, each->measured, VERDICT_PASS);
            add_judged(self->out, "each storage client against the others, alone");
        } else if (text_is(each->measured->unit, "GB/s")) {
            note_only_under_load(self->out, each->measured);
        }
    }
}

static void check_clients(const evidence *known, check_output *out)
{
    static const finding_severity worst_first[] = {SEVERITY_FAIL, SEVERITY_NO_VERDICT,
                                                   SEVERITY_WARN, SEVERITY_UNKNOWN};
    judging self = {known, out};
    client_group_list groups = find_client_groups(known->whole);
    compared_client_list *compared = allocate(groups.count + 1, sizeof *compared);
    report_failures_by_folder(&self, &groups);
    for (size_t i = 0; known->judges_speed && i < groups.count; i++) {
        compared[i] = compare_clients(known->whole, &groups.items[i]);
        report_uneven(&self, &groups.items[i], &compared[i]);
    }
    for (size_t level = 0; level < COUNT_OF(worst_first); level++) {
        for (size_t i = 0; i < groups.count; i++) {
            judge_speeds(&self, &compared[i], worst_first[level]);
        }
    }
    for (size_t i = 0; i < groups.count; i++) {
        free(compared[i].items);
    }
    free(compared);
    client_groups_free(&groups);
    name_set_free(&self.reported);
}

const check client_check = {
    .of_run = check_clients, .reports_failure_of = is_launched_storage, .needs = NEEDS_ROUNDS};
