/* The workloads, with a row for each axis. */
#include "report/report.h"
#include "util/alloc.h"
#include "util/json.h"

void list_view(const json_t *document, page *out)
{
    static const column columns[] = {{"Workload", false},
                                     {"Axis", false},
                                     {"Default", false},
                                     {"Values", false},
                                     {"Meaning", false}};
    static const char *const axis_keys[] = {"name", "default", "values", "help"};
    const json_t *workloads = json_object_get(document, "workloads");
    page_table(out, columns, COUNT_OF(columns));
    for (size_t i = 0; i < json_array_size(workloads); i++) {
        const json_t *each = json_array_get(workloads, i);
        const json_t *axes = json_object_get(each, "axes");
        for (size_t j = 0; j < json_array_size(axes); j++) {
            page_cell(out, TONE_PLAIN, "%s", member_text(each, "name"));
            for (size_t k = 0; k < COUNT_OF(axis_keys); k++) {
                page_cell(out, TONE_PLAIN, "%s",
                          member_text(json_array_get(axes, j), axis_keys[k]));
            }
        }
    }
    for (size_t i = 0; i < json_array_size(workloads); i++) {
        const json_t *each = json_array_get(workloads, i);
        page_block(out, BLOCK_ITEM);
        page_cell(out, TONE_STRONG, "%s", member_text(each, "name"));
        page_cell(out, TONE_PLAIN, "%s, in %s", member_text(each, "summary"),
                  member_text(each, "unit"));
    }
    page_block(out, BLOCK_TEXT);
    page_cell(out, TONE_PLAIN,
              "Example: truepeak run memory op=read,copy size=16K..1G (a range doubles)");
}
