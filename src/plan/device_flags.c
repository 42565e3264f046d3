/* Reading --device and --expect. */
#include "plan/devices.h"
#include "util/alloc.h"
#include "util/names.h"
#include "util/text.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>

static bool read_one(char *name, device_request *request, error *problem)
{
    enum { ALL, CPU, GPU, FIRST_BACK_END };
    static const char *const kinds[] = {"all", "cpu", "gpu", "cuda", "opencl", NULL};
    if (strcasecmp(name, "metal") == 0) {
        request->metal = true;
        return true;
    }
    char *number = name;
    int kind = 0;
    int64_t index = 0;
    if (!find_name("device", kinds, strsep(&number, ":"), &kind, problem)) {
        return false;
    }
    if (number && kind == GPU) {
        return FAIL(problem, ERROR_INPUT, "a GPU goes by its back end: cuda:%.20s or opencl:%.20s",
                    number, number);
    }
    if (number && !parse_count(number, 0, kind <= CPU ? 0 : MOST_DEVICE_INDEX, &index, problem)) {
        return false;
    }
    request->cpu = request->cpu || kind <= CPU;
    request->some_gpu = request->some_gpu || kind == GPU;
    request->present_gpus = request->present_gpus || kind == ALL || kind == GPU;
    for (int i = 0; i < BACK_ENDS; i++) {
        const bool this_one = kind == FIRST_BACK_END + i;
        request->whole[i] = request->whole[i] || (this_one && !number);
        request->named[i][index] = request->named[i][index] || (this_one && number);
        request->surveyed[i] = request->surveyed[i] || this_one || request->present_gpus;
    }
    return true;
}

bool read_device_request(const char *list, device_request *request, error *problem)
{
    *request = (device_request){0};
    char *copy = format_string("%s", list);
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        ok = read_one(text_trim(strsep(&rest, ",")), request, problem);
    }
    free(copy);
    return ok || FAIL_WITHIN(problem, "--device");
}

static bool read_count(char *item, json_t *counts, error *problem)
{
    static const char *const keys[] = {"gpus", "nodes", NULL};
    const char *key = text_trim(strsep(&item, "="));
    int index = 0;
    int64_t count = 0;
    return (item || FAIL(problem, ERROR_INPUT, "write it as gpus=8, not '%.60s'", key)) &&
           find_name("count", keys, key, &index, problem) &&
           parse_count(text_trim(item), 0, 1000000, &count, problem) &&
           json_object_set_new(counts, keys[index], json_integer(count)) == 0;
}

bool read_expected_counts(const char *list, json_t *counts, error *problem)
{
    char *copy = format_string("%s", list);
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        ok = read_count(strsep(&rest, ","), counts, problem);
    }
    free(copy);
    return ok || FAIL_WITHIN(problem, "--expect");
}
