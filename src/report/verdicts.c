#include "report/verdicts.h"

#include "util/alloc.h"
#include "util/json.h"

#include <string.h>

const char *verdict_word(const json_t *result)
{
    if (!member_is(result, "status", "ok")) {
        return member_text(result, "status");
    }
    if (member_string(result, "verdict")) {
        return member_text(result, "verdict");
    }
    return member_string(result, "warning") ? "warn" : "measured";
}

tone tone_of(const char *word)
{
    static const struct {
        const char *word;
        tone shade;
    } tones[] = {{"pass", TONE_GOOD},     {"inconclusive", TONE_DOUBTFUL},
                 {"warn", TONE_DOUBTFUL}, {"fail", TONE_BAD},
                 {"wrong", TONE_BAD},     {"error", TONE_BAD},
                 {"timeout", TONE_BAD}};
    for (size_t i = 0; i < COUNT_OF(tones); i++) {
        if (strcmp(tones[i].word, word) == 0) {
            return tones[i].shade;
        }
    }
    return TONE_PLAIN;
}
