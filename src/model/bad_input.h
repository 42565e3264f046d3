/* How a record says that a case was skipped for a damaged file, which only its worker could find.
 * That is no fault of the machine. */
#pragma once

/* The reason of such a case has these words. */
#define DAMAGED_INPUT "its input is damaged"
