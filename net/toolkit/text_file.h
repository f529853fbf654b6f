/* Small files that people edit, such as settings. */
#pragma once

#include "shm/base/buffer.h"
#include "shm/base/failure.h"

/* Appends all of a file or a pipe. Fails if it has over `most` bytes. */
int text_file_read(const char *path, size_t most, struct buffer *text, struct failure *failure);

/*
 * The lines of UTF-8 text, for g_strfreev(): without a byte order mark, line ends of any system, or
 * spaces around them. Null if it is not such text.
 */
char **text_file_lines(struct bytes text, struct failure *failure);
