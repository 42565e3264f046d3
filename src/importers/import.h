/* Sections of other tools' logs (see logs/log.h) as the results of a run. */
#pragma once

#include "util/error.h"

#include <jansson.h>
#include <stdint.h>

/* What the user says where a log does not. */
typedef struct {
    const char *op;      /* or NULL */
    const char *product; /* or NULL */
    int64_t ranks;       /* or 0 */
} import_hints;

typedef struct {
    import_hints hints;
    json_t *catalogue;
    json_t *results; /* by identity. Each has all its rounds, and no figure yet */
    json_t *sources; /* for the manifest: one for each section */
    json_t *hosts;   /* by name */
    bool saw_log;    /* the last file was a tool's, or at least text that is not JSON */
} importer;

/* It must be closed even if this fails. */
bool importer_open(importer *self, import_hints hints, error *problem);
void importer_close(importer *self);

/* Reads a file, or STANDARD_INPUT. */
bool import_file(importer *self, const char *path, error *problem);

/* A record that is yet to be judged; see judge/imported.h. Takes the manifest. */
json_t *imported_record(const importer *self, json_t *manifest);

/* The rest is for the importers of each tool. */

bool import_nccl(importer *self, const json_t *section, json_t *source, error *problem);
bool import_nvbandwidth(importer *self, const json_t *section, json_t *source, error *problem);
bool import_osu(importer *self, const json_t *section, json_t *source, error *problem);

typedef struct {
    const char *workload, *host, *device, *unit;
    json_t *params; /* taken */
    double value;
    double seconds; /* or NAN */
    bool checked;
    const char *wrong; /* why the answer was, or NULL */
} imported_round;

/* Adds it to its result, which is returned. */
json_t *add_imported_round(importer *self, imported_round round);

/* A card with its "product" and "expected_pcie", as far as the name or --as gives them. */
json_t *card_named(const importer *self, const char *name, const char *device);

/* Takes `expected`, from expectation_of_link(), which may be NULL. */
void set_expectation(json_t *imported, json_t *expected, bool with_floor);
