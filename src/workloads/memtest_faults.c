/* A fault of the memory test, in words and as keys. memtest_passes.h declares both functions. */
#include "workloads/memtest_passes.h"

#include <inttypes.h>
#include <stdlib.h>

#define WORD "0x%016" PRIx64

static void print_location(FILE *stream, size_t offset_bytes, const char *place,
                           int64_t physical_address)
{
    fprintf(stream, "at offset 0x%zx", offset_bytes);
    if (physical_address >= 0) {
        fprintf(stream, " (physical address 0x%" PRIx64 ")", (uint64_t)physical_address);
    }
    if (place) {
        fprintf(stream, " on %s", place);
    }
}

static void print_difference(FILE *stream, const memory_fault *fault)
{
    const uint64_t bits = fault->expected ^ fault->errors.found;
    fprintf(stream, ": expected " WORD ", found " WORD, fault->expected, fault->errors.found);
    if (fault->alias_bytes != NO_INDEX) {
        fprintf(stream, ", which was written to offset 0x%zx", fault->alias_bytes);
    } else if (__builtin_popcountll(bits) == 1) {
        fprintf(stream, " (bit %d differs)", __builtin_ctzll(bits));
    } else {
        fprintf(stream, " (%d bits differ)", __builtin_popcountll(bits));
    }
}

static const char *describe_recurrence(const memory_fault *fault)
{
    if (fault->repeats) {
        return fault->alias_bytes != NO_INDEX ? "It repeats: the two addresses share their cells"
                                              : "It repeats when the word is rewritten";
    }
    return fault->was_stored ? "It did not repeat when the word was rewritten"
                             : "It did not repeat, and a second read was right";
}

bool memtest_report_fault(const memtest_passes *self, const char *place, int64_t physical_address,
                          error *problem)
{
    const memory_fault *fault = &self->fault;
    const sweep_errors *errors = &fault->errors;
    text_stream text;
    FILE *stream = text_stream_open(&text);
    if (errors->kind == ERRORS_UNCORRECTABLE) {
        fputs("the memory had an uncorrectable error (SIGBUS) ", stream);
    } else if (errors->kind == ERRORS_OF_CORE) {
        fputs("1 vector comparison took right data for wrong, ", stream);
    } else if (errors->wrong_words == 1) {
        fputs("1 word of memory was wrong, ", stream);
    } else {
        fprintf(stream, "%s%zu words of memory were wrong, the first ",
                errors->stopped_early ? "at least " : "", errors->wrong_words);
    }
    print_location(stream, errors->offset_bytes, place, physical_address);
    if (errors->kind == ERRORS_OF_DATA) {
        print_difference(stream, fault);
        fprintf(stream, ". %s", describe_recurrence(fault));
    }
    char *message = text_stream_close(&text);
    error_set(problem, ERROR_WRONG, "%s", message);
    free(message);
    return false;
}

void memtest_list_fault(const memtest_passes *self, int64_t physical_address, properties *figures)
{
    const memory_fault *fault = &self->fault;
    const sweep_errors *errors = &fault->errors;
    property_set(figures, "offset", scalar_integer((int64_t)errors->offset_bytes));
    if (physical_address >= 0) {
        param_format(figures, "physical_address", "0x%" PRIx64, (uint64_t)physical_address);
    }
    if (errors->kind != ERRORS_OF_DATA) {
        return;
    }
    param_format(figures, "expected", WORD, fault->expected);
    param_format(figures, "found", WORD, errors->found);
    param_format(figures, "wrong_bits", WORD, fault->expected ^ errors->found);
    property_set(figures, "wrong_words", scalar_integer((int64_t)errors->wrong_words));
    if (fault->alias_bytes != NO_INDEX) {
        property_set(figures, "alias_offset", scalar_integer((int64_t)fault->alias_bytes));
    }
    property_set(figures, "second_read", scalar_text(fault->was_stored ? "wrong" : "right"));
    property_set(figures, "repeats", scalar_flag(fault->repeats));
    property_set(figures, "pattern", scalar_text(memtest_pattern_names[fault->pattern]));
}
