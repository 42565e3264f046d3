#include "report/library_table.h"

#include "util/text.h"

static const library_style styles[] = {
    {"cublaslt", "", .is_default = true}, {"nccl", "NCCL "}, {NULL, ""}, /* any other */
};

const library_style *library_style_of(const char *name)
{
    const library_style *each = styles;
    while (each->name && !text_is(each->name, name)) {
        each++;
    }
    return each;
}
