/* From a run's rounds to its figures, findings and verdict. Nothing here reads or writes a file. */
#pragma once

#include "model/run.h"

/* Fills in what run.h marks as the judge's. Call it once, when no more events will come. */
void judge_run(run *whole);
