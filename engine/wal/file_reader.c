#include "engine/wal/file_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

void file_reader_close(struct file_reader *reader)
{
    if (reader->file >= 0)
        reader->files->close(reader->files, reader->file);
    reader->file = -1;
    buffer_free(&reader->bytes);
}

int file_reader_adopt(struct file_reader *reader, const char *name, int file)
{
    file_reader_close(reader);
    snprintf(reader->name.text, sizeof reader->name.text, "%s", name);
    reader->file = file;
    int64_t size = file < 0 ? file : reader->files->size(reader->files, file);
    reader->size = size < 0 ? 0 : (uint64_t)size;
    if (size < 0 && size != -ENOENT)
        return fail_errno(reader->failure, (int)size, "cannot open %s", name);
    return 0;
}

int file_reader_open(struct file_reader *reader, const char *name)
{
    return file_reader_adopt(reader, name, reader->files->open(reader->files, name, FILES_READ));
}

int file_reader_read(struct file_reader *reader, uint64_t offset, size_t size)
{
    int error =
        buffer_reserve(&reader->bytes, size)
            ? reader->files->read(reader->files, reader->file, offset, reader->bytes.data, size)
            : -ENOMEM;
    if (error)
        return fail_errno(reader->failure, error, "cannot read %s at offset %" PRIu64,
                          reader->name.text, offset);
    return 0;
}

int file_reader_refuse(struct file_reader *reader, int error, uint64_t offset, const char *problem)
{
    return fail(reader->failure, error, "%s at offset %" PRIu64 ": %s", reader->name.text, offset,
                problem);
}
