#include "engine/wal/checkpoint_file.h"

#include <errno.h>
#include <inttypes.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define DAMAGED "it is damaged; restore the file from a copy"

static uint64_t checksum_header(const void *block)
{
    size_t start = offsetof(struct checkpoint_header, size);
    return XXH3_64bits((const char *)block + start, FILES_ALIGNMENT - start);
}

static size_t frame_span(size_t records_size)
{
    return round_up(sizeof(struct checkpoint_frame) + records_size, FILES_ALIGNMENT);
}

static uint64_t checksum_frame(const struct checkpoint_frame *frame, uint64_t offset,
                               const struct log_place *place)
{
    return XXH3_64bits_withSeed(&frame->size, frame_span(frame->size) - sizeof frame->checksum,
                                offset + place->last.header_checksum);
}

struct file_job checkpoint_seal_header(uint8_t *block, uint64_t size, const struct log_place *place,
                                       const struct event_reliance *events)
{
    struct checkpoint_header *header = memset(block, 0, FILES_ALIGNMENT);
    *header =
        (struct checkpoint_header){CHECKPOINT_MAGIC, CHECKPOINT_FORMAT, 0, size, *place, *events};
    header->checksum = checksum_header(block);
    return (struct file_job){FILE_JOB_WRITE, .data = {(const char *)block, FILES_ALIGNMENT}};
}

struct file_job checkpoint_seal_frame(uint8_t *frame, size_t records_size, uint64_t offset,
                                      const struct log_place *place)
{
    struct checkpoint_frame *header = (struct checkpoint_frame *)frame;
    size_t span = frame_span(records_size);
    INVARIANT(span <= CHECKPOINT_FRAME_MAX);
    memset(frame + sizeof *header + records_size, 0, span - sizeof *header - records_size);
    header->size = records_size;
    header->checksum = checksum_frame(header, offset, place);
    return (struct file_job){FILE_JOB_WRITE, .data = {(const char *)frame, span}, .offset = offset};
}

static int read_within(struct file_reader *reader, uint64_t offset, size_t size)
{
    if (offset + size > reader->size)
        return file_reader_refuse(reader, -EBADMSG, reader->size,
                                  "it is cut short; restore the file from a copy");
    return file_reader_read(reader, offset, size);
}

int checkpoint_read_header(struct file_reader *reader, struct checkpoint_header *header)
{
    int error = read_within(reader, 0, FILES_ALIGNMENT);
    if (error)
        return error;
    memcpy(header, reader->bytes.data, sizeof *header);
    if (header->magic == CHECKPOINT_MAGIC && header->format > CHECKPOINT_FORMAT)
        return fail(reader->failure, -ENOTSUP,
                    "%s is in checkpoint format %" PRIu32 ", and this release reads format %d",
                    reader->name.text, header->format, CHECKPOINT_FORMAT);
    const struct log_place *place = &header->place;
    if (header->magic != CHECKPOINT_MAGIC || header->format != CHECKPOINT_FORMAT ||
        header->checksum != checksum_header(reader->bytes.data) || place->file_number == 0 ||
        place->last.number == 0 || place->offset > LOG_BATCH_MAX ||
        place->offset % FILES_ALIGNMENT != 0)
        return file_reader_refuse(reader, -EBADMSG, 0, DAMAGED);
    return 0;
}

int checkpoint_read_frame(struct file_reader *reader, const struct checkpoint_header *header,
                          uint64_t *offset, struct bytes *records)
{
    int error = read_within(reader, *offset, sizeof(struct checkpoint_frame));
    if (error)
        return error;
    const struct checkpoint_frame *frame = (const void *)reader->bytes.data;
    size_t size = frame->size;
    if (size > CHECKPOINT_FRAME_MAX - sizeof *frame || *offset + frame_span(size) > header->size)
        return file_reader_refuse(reader, -EBADMSG, *offset, DAMAGED);
    if ((error = read_within(reader, *offset, frame_span(size))))
        return error;
    frame = (const void *)reader->bytes.data;
    if (frame->size != size || frame->checksum != checksum_frame(frame, *offset, &header->place))
        return file_reader_refuse(reader, -EBADMSG, *offset, DAMAGED);
    *records = (struct bytes){(const char *)(frame + 1), size};
    *offset += frame_span(size);
    return 0;
}
