/* A line of a log, without what terminals, launchers and log collectors put around it. */
#pragma once

#include "util/error.h"

#include <stddef.h>

enum { MOST_WORDS = 1100 };

typedef struct {
    char *words[MOST_WORDS];
    size_t count; /* further words are left out */
} word_list;

/* Takes out colour codes and byte-order marks, and makes every blank a space, in place. */
void plain_line(char *line);

/* What follows time stamps and tags such as "[1,0]<stdout>:", " 0: " and "> ". */
char *skip_prefixes(char *line);

/* Splits at spaces, in place, and adds the words to the list. */
void add_words_of(char *text, word_list *list);

/* A whole word as a number that is 0 or more, or NAN. */
double word_number(const char *word);
bool word_is_count(const char *word);

/* Fails as bad input, with the line. */
bool not_understood(const char *line, const char *why, error *problem);
