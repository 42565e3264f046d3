/* Summarises a run's codec results. */
#pragma once

#include "model/run.h"

/* Sets the `compression` of a sealed run that has several such results. */
void summarise_codecs(run *sealed);
