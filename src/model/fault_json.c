#include "model/fault.h"

SCHEMA(case_fault, FIELD(case_fault, code, "code", 0), FIELD(case_fault, part, "part", 0),
       FIELD(case_fault, place, "place", 0), FIELD(case_fault, action, "action", 0),
       FIELD(case_fault, figures, "figures", 0), EXTRA_FIELD(case_fault));
