#include "numbers.h"

#include "server.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>

size_t type_bytes(cudaDataType_t type)
{
    static const size_t bytes[] = {
        [CUDA_R_32F] = 4, [CUDA_R_64F] = 8,  [CUDA_R_16F] = 2,    [CUDA_R_8I] = 1,
        [CUDA_R_32I] = 4, [CUDA_R_16BF] = 2, [CUDA_R_8F_E4M3] = 1};
    return bytes[type];
}

static int fraction_bits(cudaDataType_t type)
{
    if (type == CUDA_R_8F_E4M3) {
        return 3;
    }
    return type == CUDA_R_16F ? 10 : 7;
}

static int exponent_bias(cudaDataType_t type)
{
    if (type == CUDA_R_8F_E4M3) {
        return 7;
    }
    return type == CUDA_R_16F ? 15 : 127;
}

static double decode(const void *matrix, cudaDataType_t type, size_t index)
{
    if (type == CUDA_R_64F || type == CUDA_R_8I) {
        return type == CUDA_R_8I ? ((const int8_t *)matrix)[index]
                                 : ((const double *)matrix)[index];
    }
    if (type == CUDA_R_32F) {
        return ((const float *)matrix)[index];
    }
    const bool byte = type == CUDA_R_8F_E4M3;
    const int bits = byte ? ((const uint8_t *)matrix)[index] : ((const uint16_t *)matrix)[index];
    const int sign = byte ? 0x80 : 0x8000;
    const int one = 1 << fraction_bits(type);
    const int exponent = (bits & (sign - 1)) / one;
    RULE(!byte || (bits & 0x7f) != 0x7f, "no fp8 operand is NaN");
    return ldexp((bits % one + (exponent ? one : 0)) * (bits & sign ? -1 : 1),
                 (exponent ? exponent : 1) - exponent_bias(type) - fraction_bits(type));
}

double load(const void *matrix, cudaDataType_t type, size_t index)
{
    static double tables[2][1 << 16];
    if (type == CUDA_R_32I || type_bytes(type) != 2) {
        return type == CUDA_R_32I ? ((const int32_t *)matrix)[index] : decode(matrix, type, index);
    }
    double *known = &tables[type == CUDA_R_16F][((const uint16_t *)matrix)[index]];
    return *known != 0 ? *known : (*known = decode(matrix, type, index));
}

void store(void *matrix, cudaDataType_t type, size_t index, double value)
{
    if (type == CUDA_R_64F) {
        ((double *)matrix)[index] = value;
    } else if (type == CUDA_R_32F) {
        ((float *)matrix)[index] = (float)value;
    } else if (type == CUDA_R_32I) {
        ((int32_t *)matrix)[index] = (int32_t)value;
    } else {
        const int least = 1 - exponent_bias(type);
        const int power = value != 0 && ilogb(value) > least ? ilogb(value) : least;
        const long steps = lrint(ldexp(fabs(value), fraction_bits(type) - power));
        ((uint16_t *)matrix)[index] =
            (uint16_t)((value < 0 ? 0x8000 : 0) + ((power - least) << fraction_bits(type)) + steps);
    }
}

/* Whole networks would take minutes in a plain loop. */
static void multiply_by_blas(int m, int n, int k, const double *a, const double *b, double *c)
{
    enum { COLUMN_MAJOR = 102, NO_TRANSPOSE = 111, TRANSPOSE = 112 };
    void (*dgemm)(int, int, int, int, int, int, double, const double *, int, const double *, int,
                  double, double *, int);
    setenv("OPENBLAS_NUM_THREADS", "1", 1);
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    void *address = library ? dlsym(library, "cblas_dgemm") : NULL;
    RULE(address, "the tests have OpenBLAS");
    memcpy((void *)&dgemm, (const void *)&address, sizeof address);
    dgemm(COLUMN_MAJOR, TRANSPOSE, NO_TRANSPOSE, m, n, k, 1, a, k, b, k, 0, c, m);
}

void multiply_rows(size_t m, size_t n, size_t k, const double *a, const double *b, double *c,
                   bool single)
{
    if (m * n > 48 * 48 || m > 512) {
        multiply_by_blas((int)m, (int)n, (int)k, a, b, c);
        return;
    }
    for (size_t i = 0; i < m * n; i++) {
        double sum = 0;
        for (size_t l = 0; l < k; l++) {
            sum += a[i % m * k + l] * b[i / m * k + l];
            sum = single ? (float)sum : sum;
        }
        c[i] = sum;
    }
}
