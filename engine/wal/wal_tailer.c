#include "engine/wal/wal_tailer.h"

#include <errno.h>
#include <stdlib.h>

#define CHUNK_BYTES MIB

uint32_t trail_oldest_file(struct files *files, uint32_t file_number)
{
    for (; file_number > 1; file_number--) {
        int file = files->open(files, batch_file_name(file_number - 1).text, FILES_READ);
        if (file < 0)
            break;
        files->close(files, file);
    }
    return file_number;
}

static uint32_t held_count(const struct trail *trail)
{
    return (uint32_t)(trail->held.size / sizeof(int));
}

static int held_file(const struct trail *trail, uint32_t position)
{
    return ((const int *)trail->held.data)[position];
}

int trail_hold(struct trail *trail, uint32_t file_number)
{
    for (uint32_t next; (next = trail->file_number + held_count(trail)) <= file_number;) {
        if (!buffer_reserve(&trail->held, sizeof(int)))
            return -ENOMEM;
        int file = trail->files->open(trail->files, batch_file_name(next).text, FILES_TRAIL);
        if (file < 0)
            return file;
        buffer_append(&trail->held, &file, sizeof file);
    }
    return 0;
}

int trail_open(struct trail *trail, struct files *files, uint32_t file_number, uint64_t offset)
{
    *trail = (struct trail){files, .file_number = file_number, offset};
    return trail_hold(trail, file_number);
}

int trail_open_before(struct trail *trail, struct files *files, const struct log_place *end,
                      const struct batch_header *wanted)
{
    uint32_t oldest = trail_oldest_file(files, end->file_number);
    for (uint32_t number = end->file_number;; number--) {
        const struct batch_header *first = NULL;
        int error = trail_open(trail, files, number, 0);
        if (error || (error = trail_peek(trail, end, &first)))
            return error;
        if (number == oldest ||
            (first && first->number <= wanted->number && first->epoch <= wanted->epoch))
            return 0;
        trail_close(trail);
    }
}

void trail_close(struct trail *trail)
{
    for (uint32_t i = 0; i < held_count(trail); i++)
        trail->files->close(trail->files, held_file(trail, i));
    buffer_free(&trail->held);
    free(trail->chunk);
    *trail = (struct trail){0};
}

/* Has the chunk hold `size` bytes from the trail's place on, and read nothing from `limit` on. */
static int load(struct trail *trail, size_t size, uint64_t limit)
{
    if (trail->offset >= trail->chunk_offset &&
        trail->offset + size <= trail->chunk_offset + trail->chunk_size)
        return 0;
    if (trail->offset + size > limit)
        return -EBADMSG;
    size_t wanted = MAX(size, CHUNK_BYTES);
    trail->chunk_size = 0;
    if (wanted != trail->capacity) {
        free(trail->chunk);
        trail->chunk = aligned_alloc(FILES_ALIGNMENT, wanted);
        trail->capacity = trail->chunk ? wanted : 0;
    }
    size_t available = MIN(wanted, limit - trail->offset);
    int error = trail->chunk ? trail->files->read(trail->files, held_file(trail, 0), trail->offset,
                                                  trail->chunk, available)
                             : -ENOMEM;
    trail->chunk_offset = trail->offset;
    trail->chunk_size = error ? 0 : available;
    return error;
}

static const struct batch_header *header_at(const struct trail *trail)
{
    return (const void *)(trail->chunk + (trail->offset - trail->chunk_offset));
}

/* Gives null where the file's batches end. */
static int peek_in_file(struct trail *trail, uint64_t limit, const struct batch_header **batch)
{
    *batch = NULL;
    if (trail->offset + FILES_ALIGNMENT > limit)
        return 0;
    int error = load(trail, FILES_ALIGNMENT, limit);
    if (error || header_at(trail)->magic == 0)
        return error;
    if (!batch_header_intact(header_at(trail)) ||
        batch_span(header_at(trail)->size) > LOG_BATCH_MAX)
        return -EBADMSG;
    if (!(error = load(trail, batch_span(header_at(trail)->size), limit)))
        *batch = header_at(trail);
    return error;
}

int trail_peek(struct trail *trail, const struct log_place *end, const struct batch_header **batch)
{
    *batch = NULL;
    int error = trail_hold(trail, end->file_number);
    while (!error && trail->file_number < end->file_number) {
        int64_t size = trail->files->size(trail->files, held_file(trail, 0));
        if (size < 0)
            return (int)size;
        if ((error = peek_in_file(trail, (uint64_t)size, batch)) || *batch)
            return error;
        trail->files->close(trail->files, held_file(trail, 0));
        buffer_drop(&trail->held, sizeof(int));
        trail->file_number++;
        trail->offset = trail->chunk_size = 0;
    }
    if (error || trail->file_number > end->file_number || trail->offset >= end->offset)
        return error;
    error = peek_in_file(trail, end->offset, batch);
    return error || *batch ? error : -EBADMSG;
}
