/* truepeak list: the workloads and their axes. */
#include "commands/table.h"
#include "plan/axes.h"

typedef struct {
    const char *name;
    const char *fallback;
    const char *values;
    const char *help;
} listed_axis;

typedef struct {
    const char *name;
    const char *summary;
    const char *unit;
    LIST(listed_axis) axes;
} listed_workload;

typedef struct {
    LIST(listed_workload) workloads;
} workload_listing;

/* The keys of `truepeak list --format json`. */
PRIVATE_SCHEMA(listed_axis, FIELD(listed_axis, name, "name", 0),
               FIELD(listed_axis, fallback, "default", 0), FIELD(listed_axis, values, "values", 0),
               FIELD(listed_axis, help, "help", 0));

PRIVATE_SCHEMA(listed_workload, FIELD(listed_workload, name, "name", 0),
               FIELD(listed_workload, summary, "summary", 0),
               FIELD(listed_workload, unit, "unit", 0),
               LIST_FIELD(listed_workload, axes, "axes", FIELD_ALWAYS, listed_axis));

PRIVATE_SCHEMA(workload_listing,
               LIST_FIELD(workload_listing, workloads, "workloads", FIELD_ALWAYS, listed_workload));

static listed_workload describe(const workload *work)
{
    listed_workload listed = {copy_string(work->name), copy_string(work->summary),
                              copy_string(work->unit)};
    for (const axis *each = work->axes; each->name; each++) {
        *LIST_ADD(&listed.axes) =
            (listed_axis){copy_string(each->name), copy_string(each->fallback),
                          axis_values_help(each), copy_string(each->help)};
    }
    return listed;
}

static void list_view(const void *item, page *out)
{
    static const column columns[] = {{"Workload"}, {"Axis"}, {"Default"}, {"Values"}, {"Meaning"}};
    const workload_listing *listing = item;
    page_table(out, columns, COUNT_OF(columns));
    FOR_EACH (work, &listing->workloads) {
        FOR_EACH (each, &work->axes) {
            page_words(out, work->name);
            page_words(out, each->name);
            page_words(out, each->fallback);
            page_words(out, each->values);
            page_words(out, each->help);
        }
    }
    FOR_EACH (work, &listing->workloads) {
        page_item(out, TONE_STRONG, work->name, "%s, in %s", work->summary, work->unit);
    }
    page_text(out, TONE_PLAIN,
              "Example: truepeak run memory op=read,copy size=16K..1G (a range doubles)");
}

exit_code command_list(const options *given)
{
    workload_listing listing = {0};
    for (const workload *const *each = workloads; *each; each++) {
        *LIST_ADD(&listing.workloads) = describe(*each);
    }
    const bool ok = present(struct_document(&listing, &workload_listing_schema, list_view), given);
    SCHEMA_FREE(workload_listing, &listing);
    return ok ? EXIT_PASS : EXIT_NO_VERDICT;
}
