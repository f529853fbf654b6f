#include "net/toolkit/errors.h"

#include <stdarg.h>
#include <stdio.h>

int cli_error(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("hotshelf: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return status;
}
