/* Taking secrets (see base/secrets.h) out of a whole document. */
#pragma once

#include <jansson.h>

/* Redacts a record, or a study's design or manifest, in place. Where one variable has several
 * values, as in a study's variants, the later ones become REDACTED-2 and so on. */
void redact_document(json_t *document);
