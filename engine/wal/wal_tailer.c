#include "engine/wal/wal_tailer.h"

#include <errno.h>
#include <stdlib.h>

#define CHUNK_BYTES MIB

uint32_t wal_tailer_oldest_file(struct files *files, uint32_t file_number)
{
    for (; file_number > 1; file_number--) {
        int file = files->open(files, batch_file_name(file_number - 1).text, FILES_READ);
        if (file < 0)
            break;
        files->close(files, file);
    }
    return file_number;
}

static uint32_t held_count(const struct wal_tailer *tailer)
{
    return (uint32_t)(tailer->held.size / sizeof(int));
}

static int held_file(const struct wal_tailer *tailer, uint32_t position)
{
    return ((const int *)tailer->held.data)[position];
}

int wal_tailer_hold(struct wal_tailer *tailer, uint32_t file_number)
{
    for (uint32_t next; (next = tailer->file_number + held_count(tailer)) <= file_number;) {
        if (!buffer_reserve(&tailer->held, sizeof(int)))
            return -ENOMEM;
        int file = tailer->files->open(tailer->files, batch_file_name(next).text, FILES_TAIL);
        if (file < 0)
            return file;
        buffer_append(&tailer->held, &file, sizeof file);
    }
    return 0;
}

int wal_tailer_open(struct wal_tailer *tailer, struct files *files, uint32_t file_number,
                    uint64_t offset)
{
    *tailer = (struct wal_tailer){files, .file_number = file_number, offset};
    return wal_tailer_hold(tailer, file_number);
}

int wal_tailer_open_before(struct wal_tailer *tailer, struct files *files,
                           const struct log_place *end, const struct batch_header *wanted)
{
    uint32_t oldest = wal_tailer_oldest_file(files, end->file_number);
    for (uint32_t number = end->file_number;; number--) {
        const struct batch_header *first = NULL;
        int error = wal_tailer_open(tailer, files, number, 0);
        if (error || (error = wal_tailer_peek(tailer, end, &first)))
            return error;
        if (number == oldest ||
            (first && first->number <= wanted->number && first->epoch <= wanted->epoch))
            return 0;
        wal_tailer_close(tailer);
    }
}

void wal_tailer_close(struct wal_tailer *tailer)
{
    for (uint32_t i = 0; i < held_count(tailer); i++)
        tailer->files->close(tailer->files, held_file(tailer, i));
    buffer_free(&tailer->held);
    free(tailer->chunk);
    *tailer = (struct wal_tailer){0};
}

/* Has the chunk hold `size` bytes from the tailer's place on, and read nothing from `limit` on. */
static int load(struct wal_tailer *tailer, size_t size, uint64_t limit)
{
    if (tailer->offset >= tailer->chunk_offset &&
        tailer->offset + size <= tailer->chunk_offset + tailer->chunk_size)
        return 0;
    if (tailer->offset + size > limit)
        return -EBADMSG;
    size_t wanted = MAX(size, CHUNK_BYTES);
    tailer->chunk_size = 0;
    if (wanted != tailer->capacity) {
        free(tailer->chunk);
        tailer->chunk = aligned_alloc(FILES_ALIGNMENT, wanted);
        tailer->capacity = tailer->chunk ? wanted : 0;
    }
    size_t available = MIN(wanted, limit - tailer->offset);
    int error = tailer->chunk ? tailer->files->read(tailer->files, held_file(tailer, 0),
                                                    tailer->offset, tailer->chunk, available)
                              : -ENOMEM;
    tailer->chunk_offset = tailer->offset;
    tailer->chunk_size = error ? 0 : available;
    return error;
}

static const struct batch_header *header_at(const struct wal_tailer *tailer)
{
    return (const void *)(tailer->chunk + (tailer->offset - tailer->chunk_offset));
}

/* Gives null where the file's batches end. */
static int peek_in_file(struct wal_tailer *tailer, uint64_t limit,
                        const struct batch_header **batch)
{
    *batch = NULL;
    if (tailer->offset + FILES_ALIGNMENT > limit)
        return 0;
    int error = load(tailer, FILES_ALIGNMENT, limit);
    if (error || header_at(tailer)->magic == 0)
        return error;
    if (!batch_header_intact(header_at(tailer)) ||
        batch_span(header_at(tailer)->size) > LOG_BATCH_MAX)
        return -EBADMSG;
    if (!(error = load(tailer, batch_span(header_at(tailer)->size), limit)))
        *batch = header_at(tailer);
    return error;
}

int wal_tailer_peek(struct wal_tailer *tailer, const struct log_place *end,
                    const struct batch_header **batch)
{
    *batch = NULL;
    int error = wal_tailer_hold(tailer, end->file_number);
    while (!error && tailer->file_number < end->file_number) {
        int64_t size = tailer->files->size(tailer->files, held_file(tailer, 0));
        if (size < 0)
            return (int)size;
        if ((error = peek_in_file(tailer, (uint64_t)size, batch)) || *batch)
            return error;
        tailer->files->close(tailer->files, held_file(tailer, 0));
        buffer_drop(&tailer->held, sizeof(int));
        tailer->file_number++;
        tailer->offset = tailer->chunk_size = 0;
    }
    if (error || tailer->file_number > end->file_number || tailer->offset >= end->offset)
        return error;
    error = peek_in_file(tailer, end->offset, batch);
    return error || *batch ? error : -EBADMSG;
}
