#include "net/server/notice.h"

#include "shm/base/failure.h"

#include <stdio.h>

void notice_vprintf(notice_sink *sink, const char *format, va_list arguments)
{
    char line[2 * sizeof(struct failure)];
    vsnprintf(line, sizeof line, format, arguments);
    if (sink)
        sink(line);
}

void notice_printf(notice_sink *sink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    notice_vprintf(sink, format, arguments);
    va_end(arguments);
}
