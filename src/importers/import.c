#include "importers/import.h"

#include "importers/log.h"
#include "model/params.h"
#include "model/products.h"
#include "model/record.h"
#include "model/redaction.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/hostlist.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

bool importer_open(importer *self, import_hints hints, error *problem)
{
    *self = (importer){hints, products_built_in(), json_object(), json_array(), json_object()};
    return products_identify(self->catalogue, hints.product, NULL, problem);
}

void importer_close(importer *self)
{
    json_decref(self->catalogue);
    json_decref(self->results);
    json_decref(self->sources);
    json_decref(self->hosts);
}

/* Old drivers leave out the maker's name. */
json_t *card_named(const importer *self, const char *name, const char *device)
{
    json_t *cards = json_pack("[{ss ss}]", "device", device, "name", name);
    json_t *card = json_incref(json_array_get(cards, 0));
    error ignored;
    products_identify(self->catalogue, self->hints.product, cards, &ignored);
    if (!json_is_object(json_object_get(card, "product"))) {
        json_object_set_new(card, "name", json_sprintf("NVIDIA %s", name));
        products_identify(self->catalogue, NULL, cards, &ignored);
        json_object_set_new(card, "name", json_string(name));
    }
    json_decref(cards);
    return card;
}

void set_expectation(json_t *imported, json_t *expected, bool with_floor)
{
    if (expected && with_floor) {
        json_object_set(imported, "floor", json_object_get(expected, "floor"));
        json_object_set(imported, "floor_source", json_object_get(expected, "floor_source"));
    }
    json_object_del(expected, "floor");
    json_object_del(expected, "floor_source");
    json_object_set_new(imported, "peak", expected);
}

static json_t *empty_result(imported_round round)
{
    const bool is_time = strcmp(round.unit, "GB/s") != 0;
    return json_pack("{ss ss ss sO ss sn sb ss ss sn sn sn sn sn s[] s{} sn sn sn sn sn}",
                     "workload", round.workload, "host", round.host, "device", round.device,
                     "params", round.params, "status", "ok", "reason", "verified", true, "unit",
                     round.unit, "better", is_time ? "lower" : "higher", "value", "low", "high",
                     "seconds", "stopped", "rounds", "metrics", "peak", "floor", "floor_source",
                     "verdict", "warning");
}

json_t *add_imported_round(importer *self, imported_round round)
{
    char *identity = case_label(round.device, round.workload, round.params);
    append_string(&identity, " %s %s", round.unit, round.host);
    if (!json_object_get(self->results, identity)) {
        json_object_set_new(self->results, identity, empty_result(round));
    }
    json_t *imported = json_object_get(self->results, identity);
    json_t *rounds = json_object_get(imported, "rounds");
    json_array_append_new(rounds, json_pack("{sI sn sf so}", "pass",
                                            (json_int_t)json_array_size(rounds), "at", "value",
                                            round.value, "seconds", json_figure(round.seconds)));
    if (!round.checked || round.wrong) {
        json_object_set_new(imported, "verified", json_false());
    }
    if (round.wrong) {
        json_object_update_new(imported,
                               json_pack("{ss ss}", "status", "wrong", "reason", round.wrong));
    }
    json_decref(round.params);
    free(identity);
    return imported;
}

static bool import_section(importer *self, const char *path, json_t *section, error *problem)
{
    static const char *const kept[] = {"tool", "version", "test",    "ranks",
                                       "gpu",  "failure", "cut_off", "wrong_total"};
    enum { MOST_NAMED_HOSTS = 100000 };
    json_t *hosts = json_object_get(section, "hosts");
    char *names = hostlist_write(hosts, MOST_NAMED_HOSTS);
    json_t *source =
        json_pack("{so ss}", "file", json_text(path), "host", *names ? names : "unknown");
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        json_object_set(source, kept[i], json_object_get(section, kept[i]));
    }
    json_object_set_new(
        source, "rows",
        json_integer((json_int_t)json_array_size(json_object_get(section, "rows"))));
    json_array_append_new(self->sources, source);
    free(names);
    const char *host = member_text(source, "host");
    if (!json_object_get(self->hosts, host)) {
        json_object_set_new(self->hosts, host, json_pack("{ss s[]}", "name", host, "gpus"));
    }
    if (member_is(section, "tool", "nccl-tests")) {
        return import_nccl(self, section, source, problem);
    }
    return member_is(section, "tool", "OSU") ? import_osu(self, section, source, problem)
                                             : import_nvbandwidth(self, section, source, problem);
}

bool import_file(importer *self, const char *path, error *problem)
{
    char *text = NULL;
    bool ends_in_nuls = false;
    self->saw_log = false;
    if (!file_read_log(path, &text, &ends_in_nuls, problem)) {
        return false;
    }
    const char *name = strcmp(path, STANDARD_INPUT) == 0 ? "standard input" : path;
    const char *start = text + strspn(text, " \t\r\n");
    char *first_line = format_string("%.*s", (int)fmin(100, (double)strcspn(start, "\r\n")), start);
    json_t *sections = json_array();
    bool ok = read_log(text, sections, problem);
    self->saw_log = !ok || json_array_size(sections) > 0 || (*first_line && *first_line != '{');
    ok = ok && (*first_line || FAIL(problem, ERROR_INPUT, "it is empty")) &&
         (json_array_size(sections) > 0 || FAIL(problem, ERROR_INPUT,
                                                "no header of nccl-tests, rccl-tests, nvbandwidth "
                                                "or OSU is in it; its first line is '%s'",
                                                first_line));
    /* Only nccl-tests has a footer that shows whether its run is whole. */
    json_t *last = json_array_get(sections, json_array_size(sections) - 1);
    if (ends_in_nuls && !member_is(last, "tool", "nccl-tests")) {
        json_object_set_new(last, "cut_off", json_true());
    }
    for (size_t i = 0; ok && i < json_array_size(sections); i++) {
        ok = import_section(self, name, json_array_get(sections, i), problem);
    }
    json_decref(sections);
    free(first_line);
    free(text);
    return ok || FAIL_WITHIN(problem, "%s", name);
}

json_t *imported_record(const importer *self, json_t *manifest)
{
    json_object_update_new(manifest, json_pack("{so sO}", "hosts", json_values(self->hosts),
                                               "sources", self->sources));
    json_t *record = record_of(manifest, json_values(self->results));
    redact_document(record);
    return record;
}
