#include "report/storage_view.h"

#include "model/folder.h"
#include "report/figure_cells.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* Weights in bf16, and in fp32 their master copy and Adam's two moments. */
enum { BYTES_A_PARAMETER = 14 };

static const char *const usual_checkpoints[] = {"8B", "70B"};

/* No checkpoint is a few bytes, so B stands for billions. NAN for any other text. */
static double parameters_of(const char *text)
{
    double billions = 0;
    const char *unit = NULL;
    return parse_quantity(text, &billions, &unit, &(error){0}) && strcasecmp(unit, "B") == 0
               ? 1e9 * billions
               : NAN;
}

bool parse_checkpoint(const char *text, double *bytes, error *problem)
{
    enum { LEAST_BYTES = 1000000 };
    int64_t whole = 0;
    *bytes = BYTES_A_PARAMETER * parameters_of(text);
    if (isnan(*bytes) && parse_bytes(text, &whole, problem)) {
        *bytes = (double)whole;
    }
    return (*bytes >= LEAST_BYTES && *bytes <= (double)LARGEST_COUNT) ||
           FAIL(problem, ERROR_INPUT,
                "give a size from 1MB up, such as 500GB, or billions of parameters, such as 405B; "
                "not '%.60s'",
                text);
}

/* The results of one folder: on all hosts at once, or on each host by itself. */
typedef struct {
    const result *first;
    const result *write, *read; /* of the slowest host, or NULL */
    name_set hosts;
} folder_figures;

/* A larger size is more like a checkpoint, even where a cache makes a smaller one faster. */
static bool is_more_telling(const result *each, const result *other)
{
    const int64_t size = property_integer(&each->params, "size");
    const int64_t other_size = property_integer(&other->params, "size");
    return size == other_size ? each->figure.value > other->figure.value : size > other_size;
}

static const result *slowest_best(const run *sealed, const index_list *members, const char *op)
{
    name_set hosts = {0};
    LIST(const result *) best = {0};
    FOR_EACH (index, members) {
        const result *each = &sealed->results.items[*index];
        if (!property_is(&each->params, "op", op)) {
            continue;
        }
        const size_t place = name_set_add(&hosts, each->host);
        if (place >= best.count) {
            *LIST_ADD(&best) = each;
        } else if (is_more_telling(each, best.items[place])) {
            best.items[place] = each;
        }
    }
    const result *slowest = NULL;
    FOR_EACH (each, &best) {
        slowest = !slowest || (*each)->figure.value < slowest->figure.value ? *each : slowest;
    }
    free((void *)best.items);
    name_set_free(&hosts);
    return slowest;
}

static folder_figures figures_of(const run *sealed, const index_list *members)
{
    folder_figures found = {&sealed->results.items[members->items[0]],
                            slowest_best(sealed, members, "write"),
                            slowest_best(sealed, members, "read")};
    FOR_EACH (index, members) {
        name_set_add(&found.hosts, sealed->results.items[*index].host);
    }
    return found;
}

static char *name_folder(const folder_figures *folder)
{
    const char *path = property_text(&folder->first->params, "path");
    if (is_client_total(folder->first)) {
        const long long hosts = property_integer(&folder->first->params, CLIENTS_PARAM);
        return format_string("%s, %lld host%s at once", path, hosts, plural_ending((double)hosts));
    }
    return folder->hosts.names.count > 1
               ? format_string("%s, slowest of %zu hosts", path, folder->hosts.names.count)
               : copy_string(path);
}

static void add_time(const result *measured, double bytes, page *out)
{
    const double seconds = measured ? bytes / (1e9 * measured->figure.value) : NAN;
    if (measured && came_from_page_cache(measured)) {
        page_words(out, "unknown");
    } else if (seconds >= 2 * 3600) {
        page_cell(out, TONE_PLAIN, "%.1f h", seconds / 3600);
    } else if (seconds >= 120) {
        page_cell(out, TONE_PLAIN, "%.1f min", seconds / 60);
    } else {
        add_known(out, seconds, TONE_PLAIN, "%.*f s", seconds < 10 ? 1 : 0, seconds);
    }
}

static void add_checkpoint(const folder_figures *folder, const char *text, page *out)
{
    static const column columns[] = {
        {"Folder", false}, {"Checkpoint", false}, {"Size", true}, {"Write", true}, {"Load", true}};
    double bytes = 0;
    if (!parse_checkpoint(text, &bytes, &(error){0})) {
        return;
    }
    page_row(out, columns, COUNT_OF(columns));
    page_take(out, name_folder(folder));
    page_cell(out, TONE_PLAIN, "%s%s", text, isnan(parameters_of(text)) ? "" : " parameters");
    page_cell(out, TONE_PLAIN, "%.*f GB", bytes < 1e10 ? 1 : 0, bytes / 1e9);
    add_time(folder->write, bytes, out);
    add_time(folder->read, bytes, out);
}

static const char *describe_page_cache(const run *sealed, const index_list *members)
{
    bool is_unproven = false;
    FOR_EACH (index, members) {
        const result *each = &sealed->results.items[*index];
        if (came_from_page_cache(each)) {
            return "The page cache was not bypassed, so its reads show the speed of memory.";
        }
        is_unproven = is_unproven || !text_is(metric_string(each, METRIC_PAGE_CACHE), "bypassed");
    }
    return is_unproven ? "Nothing proves that its reads bypassed every cache."
                       : "The page cache was bypassed.";
}

static void add_description(const run *sealed, const index_list *members, page *out)
{
    const result *first = &sealed->results.items[members->items[0]];
    const char *held_back = NULL;
    name_set kinds = {0};
    FOR_EACH (index, members) {
        const result *each = &sealed->results.items[*index];
        const char *drives = metric_string(each, METRIC_DRIVES);
        name_set_add(&kinds, drives ? drives : or_empty(metric_string(each, METRIC_FILE_SYSTEM)));
        held_back = held_back ? held_back : metric_string(each, METRIC_HELD_BACK);
    }
    const char *kind = kinds.names.count == 1 ? kinds.names.items[0] : "storage of several kinds";
    text_stream text;
    FILE *stream = text_stream_open(&text);
    fprintf(stream, "%s%s. %s", *kind ? kind : "an unknown file system",
            strncmp(kind, "overlay", 7) == 0 ? ", a container's own layer" : "",
            describe_page_cache(sealed, members));
    if (metric_flag(first, METRIC_SHARED_FILE_SYSTEM)) {
        fputs(" Its servers may have read from their own caches.", stream);
    }
    if (held_back) {
        fprintf(stream, " Its rates may be too low, since %s.", held_back);
    }
    page_item(out, TONE_PLAIN, property_text(&first->params, "path"), "%s",
              text_stream_close(&text));
    free(text.text);
    name_set_free(&kinds);
}

static index_groups group_by_folder(const run *sealed)
{
    index_groups folders = {0};
    for (size_t i = 0; i < sealed->results.count; i++) {
        const result *each = &sealed->results.items[i];
        if (result_on_disk(each) && !is_client_share(each) && each->status == STATUS_OK &&
            each->figure.value > 0) {
            const long long clients = property_integer(&each->params, CLIENTS_PARAM);
            char *key = format_string("%lld %s", clients, property_text(&each->params, "path"));
            groups_add(&folders, key, i);
            free(key);
        }
    }
    return folders;
}

void add_storage(const document *shown, page *out)
{
    const bool given = shown->checkpoints && shown->checkpoints->count > 0;
    const char *const *texts = given ? shown->checkpoints->items : usual_checkpoints;
    const size_t count = given ? shown->checkpoints->count : COUNT_OF(usual_checkpoints);
    index_groups folders = group_by_folder(shown->sealed);
    bool any_time = false;
    FOR_EACH (group, &folders) {
        folder_figures folder = figures_of(shown->sealed, &group->members);
        for (size_t i = 0; (folder.write || folder.read) && i < count; i++) {
            add_checkpoint(&folder, texts[i], out);
            any_time = true;
        }
        name_set_free(&folder.hosts);
    }
    if (any_time) {
        page_text(out, TONE_PLAIN,
                  "These times are the size over the measured rate, with %d bytes a parameter for "
                  "the weights and the optimizer. A long write is slower once a drive's cache or "
                  "a volume's burst credit runs out.%s",
                  BYTES_A_PARAMETER, given ? "" : " --checkpoint takes your own size.");
    }
    FOR_EACH (group, &folders) {
        add_description(shown->sealed, &group->members, out);
    }
    groups_free(&folders);
}
