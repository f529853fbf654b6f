#include "engine/store/recovery.h"

#include "shm/buffer.h"

#include <errno.h>
#include <inttypes.h>

#define SCAN_BYTES MIB

struct reader {
    struct recovery *recovery;
    struct files *files;
    struct failure *failure;
    uint32_t first_file_number;
    struct buffer bytes;

    uint32_t file_number; /* the file that is open */
    int file;
    uint64_t file_size;
};

static void note_file(void *context, const char *name)
{
    struct reader *reader = context;
    uint32_t number = batch_file_number(name);
    if (number > 0) {
        reader->first_file_number = MIN(reader->first_file_number, number);
        reader->recovery->last_file_number = MAX(reader->recovery->last_file_number, number);
    }
}

static void close_file(struct reader *reader)
{
    if (reader->file >= 0)
        reader->files->close(reader->files, reader->file);
    reader->file = -1;
}

/* A missing file reads as empty: whether that matters is for the later files to say. */
static int open_file(struct reader *reader, uint32_t number)
{
    close_file(reader);
    reader->file_number = number;
    reader->file = reader->files->open(reader->files, batch_file_name(number).text, FILES_READ);
    int64_t size =
        reader->file < 0 ? reader->file : reader->files->size(reader->files, reader->file);
    reader->file_size = size < 0 ? 0 : (uint64_t)size;
    if (size < 0 && size != -ENOENT)
        return fail_errno(reader->failure, (int)size, "cannot open %s",
                          batch_file_name(number).text);
    return 0;
}

static int read_bytes(struct reader *reader, uint64_t offset, size_t size)
{
    reader->bytes.size = 0;
    int error =
        buffer_reserve(&reader->bytes, size)
            ? reader->files->read(reader->files, reader->file, offset, reader->bytes.data, size)
            : -ENOMEM;
    if (error)
        return fail_errno(reader->failure, error, "cannot read %s at offset %" PRIu64,
                          batch_file_name(reader->file_number).text, offset);
    return 0;
}

static int refuse(struct reader *reader, int error, uint64_t offset, const char *problem)
{
    return fail(reader->failure, error, "%s at offset %" PRIu64 ": %s",
                batch_file_name(reader->file_number).text, offset, problem);
}

/* Returns 1 with the next batch in `bytes` if it is at `offset`, 0 if it is not, or an error. */
static int read_batch(struct reader *reader, uint64_t offset)
{
    const struct batch_header *last = &reader->recovery->last;
    struct batch_header header;
    if (offset + sizeof header > reader->file_size)
        return 0;
    int error = read_bytes(reader, offset, sizeof header);
    if (error)
        return error;
    memcpy(&header, reader->bytes.data, sizeof header);
    if (!batch_header_intact(&header))
        return 0;
    if (header.format != BATCH_FORMAT)
        return fail(reader->failure, -ENOTSUP,
                    "%s is in log format %" PRIu32 ", and this release reads format %d",
                    batch_file_name(reader->file_number).text, header.format, BATCH_FORMAT);
    if (last->number > 0 && header.log_id != last->log_id)
        return refuse(reader, -EBADMSG, offset, "this belongs to another data directory's log");
    if (header.number != last->number + 1 || header.size > LOG_BATCH_MAX - sizeof header ||
        offset + batch_span(header.size) > reader->file_size)
        return 0;
    error = read_bytes(reader, offset, sizeof header + header.size);
    if (error)
        return error;
    return batch_facts_intact(&header, last,
                              (struct bytes){reader->bytes.data + sizeof header, header.size});
}

static const char *replay_problem(int error)
{
    if (error == -ENOMEM)
        return "the data does not fit in memory; raise --memory";
    return error == -ENOTSUP ? "this was written by a newer release"
                             : "a stored change does not fit the data before it";
}

/* Replays the open file's batches. Returns how many there were, or an error. */
static int64_t replay_file(struct reader *reader, recovery_replay *replay, void *context)
{
    struct recovery *recovery = reader->recovery;
    for (uint64_t offset = 0, batches = 0;; batches++) {
        int found = read_batch(reader, offset);
        if (found <= 0)
            return found < 0 ? found : (int64_t)batches;
        const struct batch_header *header = (const void *)reader->bytes.data;
        int error = replay(context, (struct bytes){(const char *)(header + 1), header->size});
        if (error)
            return refuse(reader, error, offset, replay_problem(error));
        offset += batch_span(header->size);
        recovery->last = *header;
        recovery->file_number = reader->file_number;
        recovery->offset = offset;
    }
}

static bool proves_damage(const struct recovery *recovery, const char *sector, size_t size)
{
    const struct batch_header *header = (const void *)sector;
    return size >= sizeof *header && batch_header_intact(header) &&
           (recovery->last.number == 0 || header->log_id == recovery->last.log_id) &&
           header->durable > recovery->last.number;
}

/* Looks through what follows the end of the log in the open file. Returns 1 on proof of damage. */
static int scan_file(struct reader *reader, uint64_t offset)
{
    for (; offset < reader->file_size; offset += SCAN_BYTES) {
        size_t size = MIN(SCAN_BYTES, reader->file_size - offset);
        int error = read_bytes(reader, offset, size);
        if (error)
            return error;
        const char *bytes = reader->bytes.data;
        if (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0)
            continue;
        reader->recovery->torn = true;
        for (size_t at = 0; at < size; at += FILES_ALIGNMENT)
            if (proves_damage(reader->recovery, bytes + at, size - at))
                return 1;
    }
    return 0;
}

static int judge_tail(struct reader *reader)
{
    const struct recovery *recovery = reader->recovery;
    /* If only zeros follow the last batch in its file, the missing one began the next file. */
    uint32_t suspect = recovery->file_number;
    for (uint32_t number = suspect; number <= recovery->last_file_number; number++) {
        bool first = number == recovery->file_number;
        int damaged = open_file(reader, number);
        if (!damaged)
            damaged = scan_file(reader, first ? recovery->offset : 0);
        /* A log begins with one empty batch, and nothing follows until that is synced. */
        if (!damaged && first && recovery->last.number == 0)
            damaged = reader->file_size > batch_span(0);
        if (damaged < 0)
            return damaged;
        if (damaged)
            return fail(reader->failure, -EBADMSG,
                        "%s at offset %" PRIu64 ": batch %" PRIu64
                        " was synced, but is damaged or missing; restore the file from a copy",
                        batch_file_name(suspect).text,
                        suspect == recovery->file_number ? recovery->offset : 0,
                        recovery->last.number + 1);
        suspect += first && !recovery->torn && recovery->last.number > 0;
    }
    return 0;
}

static int read_log(struct reader *reader, recovery_replay *replay, void *context)
{
    struct recovery *recovery = reader->recovery;
    int error = reader->files->list(reader->files, note_file, reader);
    if (error)
        return fail_errno(reader->failure, error, "cannot list the data directory");
    if (recovery->last_file_number > 0 && reader->first_file_number != 1)
        return fail(reader->failure, -EBADMSG, "%s is missing", batch_file_name(1).text);
    for (uint32_t number = 1; number <= recovery->last_file_number; number++) {
        error = open_file(reader, number);
        int64_t batches = error ? error : replay_file(reader, replay, context);
        if (batches < 0)
            return (int)batches;
        if (batches == 0)
            break;
    }
    return judge_tail(reader);
}

int recovery_run(struct recovery *recovery, struct files *files, recovery_replay *replay,
                 void *context, struct failure *failure)
{
    *recovery = (struct recovery){.file_number = 1};
    struct reader reader = {.recovery = recovery,
                            .files = files,
                            .failure = failure,
                            .first_file_number = UINT32_MAX,
                            .file = -1};
    int error = read_log(&reader, replay, context);
    close_file(&reader);
    buffer_free(&reader.bytes);
    return error;
}
