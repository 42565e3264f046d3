/* The words and tones in which verdicts are shown. */
#pragma once

#include "model/result.h"
#include "report/page.h"

/* One word for a result: its status, its verdict, "warn" or "measured". */
const char *verdict_word(const result *measured);

/* The tone of such a word, or of a finding's severity. */
tone tone_of(const char *word);

/* Bad for "slower", good for "faster", and plain for any other word or NULL. */
tone tone_of_difference(const char *word);

/* A cell with the result's word in its tone. */
void add_verdict_word(const result *measured, page *out);
