/* A study's cycles and samples as flat lists of objects. The design's runs have been loaded. */
#pragma once

#include <jansson.h>

json_t *list_measurements(const json_t *design);
json_t *list_samples(const json_t *design);

/* One for each run and device, over the samples in which that was busy. */
json_t *summarise_samples(const json_t *design);
