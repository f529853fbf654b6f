/* Notices are the lines that the server logs for its operator. */
#pragma once

#include <stdarg.h>

/* Takes one line, with no line end. Where the sink is null, notices are dropped. */
typedef void notice_sink(const char *line);

__attribute__((format(printf, 2, 3))) void notice_printf(notice_sink *sink, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 0))) void notice_vprintf(notice_sink *sink, const char *format,
                                                          va_list arguments);
