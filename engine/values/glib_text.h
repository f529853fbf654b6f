/*
 * What reading and quoting text needs from GLib. libhotshelf-client has no GLib: there, only ASCII
 * is printable and dates are not read, which is why no read may have a PARAM_TIME.
 */
#pragma once

#include "shm/base/bytes.h"

/*
 * The size of the printable UTF-8 character that `text`, which is not empty, begins with; or zero.
 */
size_t text_printable_size(struct bytes text);

/* Reads an ISO 8601 date and time, in capitals, that has an offset. */
bool text_parse_date(const char *text, int64_t *time_ms);
