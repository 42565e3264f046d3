#include "checks/inventory.h"

#include "checks/findings.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

static void judge_count(run *whole, const char *key, const char *what, double found,
                        const char *advice)
{
    const double expected = member_figure(json_object_get(whole->census, "expected"), key);
    if (isnan(expected)) {
        return;
    }
    char *scope = format_string("the number of %s", what);
    add_scope(whole->judged, scope);
    free(scope);
    if (found < expected) {
        add_finding(whole, "all", "too-few-devices", EFFECT_FAIL,
                    "--expect asks for %.0f %s, and the count is %.0f. %s", expected, what, found,
                    advice);
    } else if (found > expected) {
        add_finding(whole, "all", "too-many-devices", EFFECT_WARN,
                    "--expect asks for %.0f %s, and the count is %.0f.", expected, what, found);
    }
}

static void note_unknown_products(run *whole)
{
    const json_t *cards = run_cards(whole);
    json_t *noted = json_object();
    for (size_t i = 0; i < json_array_size(cards); i++) {
        const json_t *card = json_array_get(cards, i);
        const char *name = member_text(card, "name");
        if (json_is_object(json_object_get(card, "product")) || json_object_get(noted, name)) {
            continue;
        }
        json_object_set_new(noted, name, json_null());
        add_finding(
            whole, member_text(card, "device"), "peak-unknown", EFFECT_NOTE,
            "The peak of %s with %s is unknown%s, so only its siblings can show that it is slow. "
            "Name a product with --as, or add one to a profile.",
            name, bytes_label(member_figure(card, "memory_bytes")).text,
            json_is_true(json_object_get(card, "mig")) ? ", as it is a MIG slice" : "");
    }
    json_decref(noted);
}

static void judge_binding(run *whole)
{
    const json_t *from = json_object_get(whole->census, "launcher");
    const json_t *cpu =
        json_object_get(json_array_get(json_object_get(whole->manifest, "hosts"), 0), "cpu");
    const double tested = member_figure(cpu, "threads");
    const double cores = member_figure(cpu, "cores");
    if (from && 2 * tested <= cores && !(member_figure(cpu, "quota_cores") < tested + 1)) {
        add_finding(whole, "cpu", "cores-untested", EFFECT_WARN,
                    "%s bound this host's ranks to %.0f of its %.0f cores, and the rest were not "
                    "tested. Give it %s.",
                    member_text(from, "name"), tested, cores, member_text(from, "unbinding"));
    }
}

void judge_census(run *whole)
{
    for (size_t i = 0; i < json_array_size(whole->untested); i++) {
        const json_t *each = json_array_get(whole->untested, i);
        add_host_finding(whole,
                         member_string(each, "host") ? member_text(each, "host") : run_host(whole),
                         member_text(each, "device"), "device-untested", EFFECT_NO_VERDICT, "%s",
                         member_text(each, "reason"));
    }
    if (json_object_get(whole->manifest, "cluster")) {
        return;
    }
    judge_binding(whole);
    if (json_is_true(json_object_get(whole->census, "none"))) {
        add_finding(whole, "cpu", "no-gpu", EFFECT_NOTE,
                    "No GPU was found, so only the CPU was tested.");
    }
    if (member_string(whole->census, "hidden")) {
        add_finding(whole, "all", "gpus-hidden", EFFECT_WARN,
                    "%s The verdict does not cover those; give --expect gpus=N to make a missing "
                    "card fail.",
                    member_text(whole->census, "hidden"));
    }
    judge_count(
        whole, "gpus", "GPUs", member_figure(whole->census, "shown"),
        "Compare lspci with `nvidia-smi -L`, and look for NVRM and Xid in the kernel's log.");
    judge_count(whole, "nodes", "nodes",
                (double)json_array_size(json_object_get(whole->manifest, "hosts")),
                "Start a rank on each, with --hosts, mpirun or srun.");
    note_unknown_products(whole);
}
