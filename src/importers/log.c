#include "importers/log.h"

#include "importers/readers.h"
#include "util/text.h"

#include <string.h>

json_t *begin_section(json_t *sections, const char *tool)
{
    json_t *section = json_pack("{ss s{} s[]}", "tool", tool, "hosts", "rows");
    json_array_append_new(sections, section);
    return section;
}

bool read_log(char *text, json_t *sections, error *problem)
{
    nccl_reader nccl = {sections};
    nvbandwidth_reader nvbandwidth = {sections};
    osu_reader osu = {sections};
    bool ok = true;
    size_t number = 1;
    for (char *rest = text; ok && *rest;) {
        char *line = rest;
        rest += strcspn(rest, "\r\n");
        const bool is_last = !*rest;
        const size_t end_bytes = *rest == '\r' ? strspn(rest, "\r") : 0;
        const size_t skipped = end_bytes + (rest[end_bytes] == '\n');
        *rest = '\0';
        rest += skipped;
        plain_line(line);
        cut_debug_text(&nccl, line);
        line = text_trim(skip_prefixes(line));
        ok = !*line ||
             (nccl_read_line(&nccl, line, is_last, problem) &&
              nvbandwidth_read_line(&nvbandwidth, line, is_last, problem) &&
              osu_read_line(&osu, line, is_last, problem)) ||
             FAIL_WITHIN(problem, "line %zu", number);
        number++;
    }
    nccl_finish(&nccl);
    nvbandwidth_finish(&nvbandwidth);
    osu_finish(&osu);
    return ok;
}
