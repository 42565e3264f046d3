/* What the instructions for hashing and encryption compute, without those instructions. */
#pragma once

#include "kernels/integrity_lanes.h"

uint64_t sha_logic_by_shifts(uint64_t a, uint64_t b, uint64_t c);
uint32_t crc_by_bits(uint32_t crc, uint64_t data);
lane_function sha_two_rounds, sha_four_rounds, aes_round;
