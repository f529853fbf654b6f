#include "net/toolkit/text_file.h"

#include <errno.h>
#include <glib.h>
#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int text_file_read(const char *path, size_t most, struct buffer *text, struct failure *failure)
{
    if (!buffer_reserve(text, most + 1))
        return fail_errno(failure, -ENOMEM, "cannot read it");
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno(failure, -errno, "cannot open it");
    size_t size = fread(text->data + text->size, 1, most + 1, file);
    int error = ferror(file) ? -errno : 0;
    fclose(file);
    text->size += size;
    if (error)
        return fail_errno(failure, error, "cannot read it");
    return size > most ? fail(failure, -EFBIG, "it may have %zu KiB", most / KIB) : 0;
}

char **text_file_lines(struct bytes text, struct failure *failure)
{
    const char *bad;
    if (!g_utf8_validate_len(text.data, text.size, &bad)) {
        size_t line = 1;
        for (const char *at = text.data; at < bad; at++)
            line += *at == '\n';
        fail(failure, -EILSEQ, "line %zu: this is not UTF-8; save the file as that", line);
        return NULL;
    }
    g_autofree char *copy = g_strndup(text.data, text.size);
    const char *start = copy + (g_str_has_prefix(copy, BYTE_ORDER_MARK) ? 3 : 0);
    char **lines = g_strsplit_set(start, strchr(start, '\n') ? "\n" : "\r", -1);
    for (char **line = lines; *line; line++)
        g_strstrip(*line);
    return lines;
}
