#include "checks/findings.h"

#include "util/json.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 6, 0))) static void add(run *whole, const char *host,
                                                      const char *device, const char *code,
                                                      finding_effect effect, const char *format,
                                                      va_list arguments)
{
    static const char *const severities[] = {"info", "warn", "warn", "fail"};
    static const verdict verdicts[] = {VERDICT_NONE, VERDICT_NONE, VERDICT_INCONCLUSIVE,
                                       VERDICT_FAIL};
    char message[4096];
    vsnprintf(message, sizeof message, format, arguments);
    json_array_append_new(whole->findings, json_pack("{ss ss ss ss so}", "code", code, "severity",
                                                     severities[effect], "host", host, "device",
                                                     device, "message", json_text(message)));
    worsen(&whole->verdict, verdicts[effect]);
}

void add_finding(run *whole, const char *device, const char *code, finding_effect effect,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(whole, run_host(whole), device, code, effect, format, arguments);
    va_end(arguments);
}

void add_host_finding(run *whole, const char *host, const char *device, const char *code,
                      finding_effect effect, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(whole, host, device, code, effect, format, arguments);
    va_end(arguments);
}

void add_scope(json_t *list, const char *phrase)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *known = json_string_value(json_array_get(list, i));
        if (known && strcmp(known, phrase) == 0) {
            return;
        }
    }
    json_array_append_new(list, json_text(phrase));
}
