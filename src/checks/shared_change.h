/* Recognises drift: between two runs, most cases of a noisy device move together. */
#pragma once

#include "model/comparison.h"

/* Makes a slower or faster case inconclusive where such drift could explain it. */
void doubt_shared_changes(compared_case_list *cases);
