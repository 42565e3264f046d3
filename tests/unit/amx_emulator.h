/* Performs the kernels' AMX instructions on a CPU that lacks them, from the signal that each
 * raises. Every tile has 16 rows of 64 bytes. */
#pragma once

#include "util/halves.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

static union {
    float sums[16][16];
    uint16_t pairs[16][16][2];
    uint32_t integer_sums[16][16];
    int8_t quads[16][16][4];
} emulated_tiles[8];

static void emulate_product(unsigned to, unsigned left, unsigned right)
{
    float columns[32][16];
    for (size_t i = 0; i < 512; i++) {
        columns[i / 16][i % 16] =
            bf16_to_float(emulated_tiles[right].pairs[i / 32][i % 16][i / 16 % 2]);
    }
    for (size_t row = 0; row < 16; row++) {
        for (size_t depth = 0; depth < 32; depth++) {
            const float input =
                bf16_to_float(emulated_tiles[left].pairs[row][depth / 2][depth % 2]);
            for (size_t column = 0; column < 16; column++) {
                emulated_tiles[to].sums[row][column] += input * columns[depth][column];
            }
        }
    }
}

static void emulate_int8_product(unsigned to, unsigned left, unsigned right)
{
    for (size_t row = 0; row < 16; row++) {
        for (size_t depth = 0; depth < 64; depth++) {
            for (size_t column = 0; column < 16; column++) {
                emulated_tiles[to].integer_sums[row][column] +=
                    (uint32_t)(emulated_tiles[left].quads[row][depth / 4][depth % 4] *
                               emulated_tiles[right].quads[depth / 4][column][depth % 4]);
            }
        }
    }
}

static greg_t general_register(const greg_t *registers, unsigned number)
{
    static const int places[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                                 REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                 REG_R12, REG_R13, REG_R14, REG_R15};
    return registers[places[number]];
}

/* The kernels' addresses have no scale, and a displacement of 32 bits or none. */
static void emulate_move(const greg_t *registers, const uint8_t *code, bool stores)
{
    const greg_t start = general_register(registers, (code[5] & 7U) | (code[1] & 0x20 ? 0 : 8));
    const greg_t stride =
        general_register(registers, (code[5] >> 3 & 7U) | (code[1] & 0x40 ? 0 : 8));
    int32_t displacement = 0;
    if (code[4] >> 6 == 2) {
        memcpy(&displacement, code + 6, sizeof displacement);
    }
    for (int row = 0; row < 16; row++) {
        const greg_t address = start + displacement + row * stride;
        void *held = emulated_tiles[code[4] >> 3 & 7].sums[row];
        void *memory = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
        memcpy(stores ? memory : held, stores ? held : memory, 64);
    }
}

static int instruction_bytes(const uint8_t *code)
{
    const int mode = code[4] >> 6;
    const int base = code[4] & 7;
    if (mode == 3) {
        return 5;
    }
    return 5 + (base == 4) + (mode == 1) + 4 * (mode == 2 || (mode == 0 && base == 5));
}

/* An instruction is three bytes of VEX prefix, the opcode, and its operands. */
static void emulate_instruction(int number, siginfo_t *details, void *context)
{
    enum { CONFIGURE_OR_ZERO = 0x49, MOVE = 0x4b, PRODUCT = 0x5c, INT8_PRODUCT = 0x5e };
    enum { PREFIX_F3 = 2, PREFIX_F2 = 3 };
    (void)number;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uint8_t *code = details->si_addr;
    const unsigned tile = code[4] >> 3 & 7;
    const int prefix = code[2] & 3;
    if (code[3] == MOVE) {
        emulate_move(registers, code, prefix == PREFIX_F3);
    } else if (code[3] == PRODUCT && prefix == PREFIX_F3) {
        emulate_product(tile, code[4] & 7U, ~(unsigned)code[2] >> 3 & 7);
    } else if (code[3] == INT8_PRODUCT && prefix == PREFIX_F2) {
        emulate_int8_product(tile, code[4] & 7U, ~(unsigned)code[2] >> 3 & 7);
    } else if (code[3] != CONFIGURE_OR_ZERO) {
        abort();
    } else if (prefix == PREFIX_F2) {
        memset(&emulated_tiles[tile], 0, sizeof emulated_tiles[tile]);
    }
    registers[REG_RIP] += instruction_bytes(code);
}

static void emulate_amx(void)
{
    sigaction(SIGILL,
              &(struct sigaction){.sa_sigaction = emulate_instruction, .sa_flags = SA_SIGINFO},
              NULL);
}
