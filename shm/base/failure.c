#include "shm/base/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int fail(struct failure *failure, int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->text, sizeof failure->text, format, arguments);
    va_end(arguments);
    return error;
}

int fail_errno(struct failure *failure, int error, const char *format, ...)
{
    char context[sizeof failure->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    char reason[128];
    return fail(failure, error, "%s: %s", context, strerror_r(-error, reason, sizeof reason));
}

void fail_invariant(const char *file, int line, const char *condition)
{
    fprintf(stderr, "hotshelf: %s:%d: broken invariant: %s\n", file, line, condition);
    abort();
}
