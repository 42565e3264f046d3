/* Each card's health, from NVML: errors, throttling, links, and other users. */
#pragma once

#include "model/run.h"

/* Call after the speeds have been judged. */
void judge_health(run *whole);
