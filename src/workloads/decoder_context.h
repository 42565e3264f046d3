/* The context of a decoding step: the first `length` positions of every sequence's cache. */
#pragma once

#include "backends/decoder_engine.h"

/* Fills it with seeded keys and values. A step takes as long with those as after a prefill, which
 * would cost each round hundreds of steps' time. Gives what hash_context() must then find. */
bool seed_context(decoder_engine *engine, size_t length, uint64_t seed, uint64_t *hashes,
                  error *problem);

/* Gives a hash for each block. Of a context over 256 MiB it reads only some sequences, which differ
 * from block to block. */
bool hash_context(decoder_engine *engine, size_t length, uint64_t *hashes, error *problem);
