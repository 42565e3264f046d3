/* A card: the JSON object that describes a GPU to every stage. docs/run-format.md lists its keys.
 *
 * A survey, which only a worker may make, is {"cards": [...], "problem": why there are none, ...}.
 * A card with "unusable" cannot be measured, and each of its "gaps" leaves part of it untested. */
#pragma once

#include "util/dtype.h"
#include "util/error.h"

#include <jansson.h>

/* `folder` is --cuda-libs, or NULL. Also has "managed": what NVML sees, whatever CUDA does. */
json_t *cuda_survey(const char *folder);
json_t *opencl_survey(void);

/* Fails with ERROR_UNSUPPORTED, naming the architecture, where the card lacks the type. */
bool card_computes_in(const json_t *card, dtype type, error *problem);

/* Fails with ERROR_UNSUPPORTED, and what to install, where `part` is among the card's gaps. */
bool card_has_part(const json_t *card, const char *part, error *problem);

/* Whether there is room for `total_bytes`, of which the largest buffer has `buffer_bytes`. */
bool card_holds(const json_t *card, double total_bytes, double buffer_bytes);

/* The size for a case that names none: `wanted`, or on a small card a power of two that fits
 * easily. Cards of one kind get the same, whatever else is on them. */
double card_default_bytes(const json_t *card, double wanted);

/* Adds "numa" and "local_cpus", as far as the kernel knows them for the card's "pci". */
void card_add_locality(json_t *card);

/* Moves this process next to the card, so that memory it touches from now on lies there too. */
void card_bind_process(const json_t *card);

/* "cuda:3 (PCI 0000:9b:00.0, serial 1652)", with nvidia-smi's number where that differs. */
char *card_label(const json_t *card);

/* A library's path, from the card's "libraries"; NULL where it was not found. */
const char *card_library(const json_t *card, const char *name);
