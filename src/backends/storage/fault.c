#include "backends/storage/fault.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool storage_fail(storage_fault *fault, storage_fault_kind kind, const char *format, ...)
{
    static const error_kind error_kinds[] = {[STORAGE_UNTESTABLE] = ERROR_UNSUPPORTED,
                                             [STORAGE_FULL] = ERROR_UNSUPPORTED,
                                             [STORAGE_IO_ERROR] = ERROR_SYSTEM,
                                             [STORAGE_CORRUPT] = ERROR_WRONG};
    va_list arguments;
    va_start(arguments, format);
    char *message = format_list(format, arguments);
    va_end(arguments);
    fault->kind = kind;
    error_set(&fault->problem, error_kinds[kind], "%s", message);
    free(message);
    return false;
}

/* A folder that was writable and now gives EROFS was stopped after an error. */
static storage_fault_kind kind_of(int cause)
{
    switch (cause) {
    case ENOSPC:
    case EDQUOT:
        return STORAGE_FULL;
    case EACCES:
    case EAGAIN:
    case ECANCELED: /* io_uring could not start a thread */
    case EFBIG:
    case EINTR:
    case EINVAL:
    case EKEYEXPIRED: /* a Kerberos ticket */
    case EMFILE:
    case ENFILE:
    case ENOENT:
    case ENOMEM:
    case ENOSYS:
    case EOPNOTSUPP:
    case EPERM:
        return STORAGE_UNTESTABLE;
    default:
        return STORAGE_IO_ERROR;
    }
}

bool storage_call_failed(storage_fault *fault, int cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *tried = format_list(format, arguments);
    va_end(arguments);
    storage_fail(fault, kind_of(cause), "%s failed: %s", tried, strerror(cause));
    property_set(&fault->figures, "errno", scalar_integer(cause));
    free(tried);
    return false;
}
