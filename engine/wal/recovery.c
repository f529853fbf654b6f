#include "engine/wal/recovery.h"

#include "engine/wal/wal_end_marker.h"

#include <errno.h>
#include <inttypes.h>

#define SCAN_BYTES MIB

struct run {
    struct recovery *recovery;
    struct recovery_sink *sink;
    struct file_reader reader;
    uint32_t file_number; /* of the log file that is open */
    struct batch_header end_marker;
    struct buffer held; /* live: the log's files, opened before a checkpoint can remove them */
};

static void note_file(void *context, const char *name)
{
    struct recovery *recovery = context;
    uint32_t number = batch_file_number(name);
    if (number > 0) {
        recovery->first_file_number = MIN(recovery->first_file_number, number);
        recovery->last_file_number = MAX(recovery->last_file_number, number);
    }
}

static int list_files(struct run *run)
{
    struct recovery *recovery = run->recovery;
    struct files *files = run->reader.files;
    int error = files->list(files, note_file, recovery);
    for (uint32_t number = recovery->start_file_number;
         run->sink->live && !error && number <= recovery->last_file_number; number++) {
        if (!buffer_reserve(&run->held, sizeof(int)))
            error = -ENOMEM;
        else
            buffer_append(&run->held,
                          &(int){files->open(files, batch_file_name(number).text, FILES_READ)},
                          sizeof(int));
    }
    return error ? fail_errno(run->reader.failure, error, "cannot list the data directory") : 0;
}

/* A missing file reads as empty: whether that matters is for the later files to say. */
static int open_log(struct run *run, uint32_t number)
{
    struct file_name name = batch_file_name(number);
    size_t position = number - run->recovery->start_file_number;
    int *held = (int *)run->held.data;
    run->file_number = number;
    if (position >= run->held.size / sizeof *held || held[position] < 0)
        return file_reader_open(&run->reader, name.text);
    int file = held[position];
    held[position] = -1;
    return file_reader_adopt(&run->reader, name.text, file);
}

static int refuse_content(struct run *run, int error, uint64_t offset)
{
    return file_reader_refuse(&run->reader, error, offset,
                              error == -ENOMEM ? "the data does not fit in memory"
                              : error == -ENOTSUP
                                  ? "this was written by a newer release"
                                  : "what is stored here does not fit the data before it");
}

static int load_frames(struct run *run, const struct checkpoint_header *header)
{
    for (uint64_t offset = FILES_ALIGNMENT, next = offset;; offset = next) {
        struct bytes records = {0};
        int error = offset < header->size
                        ? checkpoint_read_frame(&run->reader, header, &next, &records)
                        : 0;
        if (error)
            return error;
        if ((error = run->sink->load(run->sink, records)))
            return refuse_content(run, error, offset);
        if (!records.data)
            return 0;
    }
}

static int read_checkpoint(struct run *run)
{
    struct recovery *recovery = run->recovery;
    int error = file_reader_open(&run->reader, CHECKPOINT_NAME);
    if (error || run->reader.file < 0)
        return error ? error : list_files(run);
    recovery->in_checkpoint = true;
    struct checkpoint_header header;
    if ((error = checkpoint_read_header(&run->reader, &header)))
        return error;
    recovery->end = header.place;
    recovery->start_file_number = header.place.file_number;
    recovery->checkpoint_size = header.size;
    recovery->checkpoint_checksum = header.checksum;
    recovery->events = header.events;
    if ((error = list_files(run)) || (error = load_frames(run, &header)))
        return error;
    recovery->in_checkpoint = false;
    return 0;
}

/* Returns 1 with the next batch in the reader if it is at `offset`, 0 if it is not, or an error. */
static int read_batch(struct run *run, uint64_t offset)
{
    struct file_reader *reader = &run->reader;
    const struct batch_header *last = &run->recovery->end.last;
    struct batch_header header;
    if (offset + sizeof header > reader->size)
        return 0;
    int error = file_reader_read(reader, offset, sizeof header);
    if (error)
        return error;
    memcpy(&header, reader->bytes.data, sizeof header);
    if (!batch_header_intact(&header))
        return 0;
    if (header.format == 0 || header.format > BATCH_FORMAT)
        return fail(reader->failure, -ENOTSUP,
                    "%s is in log format %" PRIu32 ", and this release reads format %d",
                    reader->name.text, header.format, BATCH_FORMAT);
    if (last->number > 0 && header.log_id != last->log_id)
        return file_reader_refuse(reader, -EBADMSG, offset,
                                  "this belongs to another data directory's log");
    if (header.number != last->number + 1 || header.size > LOG_BATCH_MAX - sizeof header ||
        offset + sizeof header + header.size > reader->size)
        return 0;
    if ((error = file_reader_read(reader, offset, sizeof header + header.size)))
        return error;
    return memcmp(&header, reader->bytes.data, sizeof header) == 0 &&
           batch_facts_intact(&header, last,
                              (struct bytes){reader->bytes.data + sizeof header, header.size});
}

/* Replays the open file's batches. Returns how many there were, or an error. */
static int64_t replay_file(struct run *run, uint64_t offset)
{
    struct recovery *recovery = run->recovery;
    for (int64_t batches = 0;; batches++) {
        int found = read_batch(run, offset);
        if (found <= 0)
            return found < 0 ? found : batches;
        const struct batch_header *header = (const void *)run->reader.bytes.data;
        struct bytes facts = batch_facts(header);
        int error = run->sink->replay(run->sink, header, facts);
        if (error)
            return refuse_content(run, error, offset);
        offset += batch_span(facts.size);
        recovery->doubtful = batch_doubt_after(recovery->doubtful, &recovery->end.last, header);
        recovery->end = (struct log_place){batch_original(header), offset, run->file_number};
        recovery->log_size += batch_span(facts.size);
        recovery->facts_size += facts.size;
    }
}

static int replay_log(struct run *run)
{
    struct recovery *recovery = run->recovery;
    uint32_t start = recovery->start_file_number;
    int64_t result = open_log(run, start);
    if (!result && run->reader.file < 0 && recovery->checkpoint_size > 0)
        return fail(run->reader.failure, -EBADMSG, "%s is missing", run->reader.name.text);
    if (!result && run->reader.file < 0 && recovery->last_file_number > 0)
        return fail(run->reader.failure, -EBADMSG, CHECKPOINT_NAME " or %s is missing",
                    run->reader.name.text);
    /* The checkpoint's own batch is not wanted, but shows whether the two belong together. */
    if (!result && recovery->end.offset > 0)
        result = read_batch(run, 0);
    if (result >= 0)
        result = replay_file(run, recovery->end.offset);
    for (uint32_t number = start + 1;
         result >= 0 && number <= recovery->last_file_number &&
         recovery->end.file_number == number - 1 && recovery->end.last.number > 0;
         number++)
        if (!(result = open_log(run, number)))
            result = replay_file(run, 0);
    return (int)MIN(result, 0);
}

/* Whether a header of this log says that batches up to `synced` were, and the log ends sooner. */
static bool proves_damage(const struct run *run, const struct batch_header *header, uint64_t synced)
{
    const struct batch_header *last = &run->recovery->end.last;
    return synced > last->number && (last->number == 0 || header->log_id == last->log_id);
}

/* Looks through what follows the end of the log in the open file. Returns 1 on proof of damage. */
static int scan_file(struct run *run, uint64_t offset)
{
    struct file_reader *reader = &run->reader;
    for (; offset < reader->size; offset += SCAN_BYTES) {
        size_t size = MIN(SCAN_BYTES, reader->size - offset);
        int error = file_reader_read(reader, offset, size);
        if (error)
            return error;
        const char *bytes = reader->bytes.data;
        if (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0)
            continue;
        run->recovery->torn = true;
        for (size_t at = 0; at + sizeof(struct batch_header) <= size; at += FILES_ALIGNMENT) {
            const struct batch_header *header = (const void *)(bytes + at);
            if (batch_header_intact(header) && proves_damage(run, header, header->durable))
                return 1;
        }
    }
    return 0;
}

/* A live server may have written the missing batch since. Returns 1 if so. */
static int has_grown(struct run *run)
{
    const struct log_place *end = &run->recovery->end;
    int result = 0;
    for (uint32_t later = 0; run->sink->live && later <= 1 && !result; later++)
        if (!(result = open_log(run, end->file_number + later)))
            result = read_batch(run, later ? 0 : end->offset);
    return result;
}

static int judge_tail(struct run *run)
{
    const struct recovery *recovery = run->recovery;
    const struct log_place *end = &recovery->end;
    int damaged = open_log(run, end->file_number);
    if (!damaged)
        damaged = scan_file(run, end->offset);
    /* A log begins with one empty batch, and nothing follows until that is synced. */
    if (!damaged && end->last.number == 0)
        damaged = run->reader.size > batch_span(0);
    /* If only zeros follow the last batch in its file, the missing one may have begun the next. */
    bool ends_cleanly = !recovery->torn && end->last.number > 0;
    bool in_next_file = false;
    for (uint32_t number = end->file_number + 1; !damaged && number <= recovery->last_file_number;
         number++) {
        if (!(damaged = open_log(run, number)))
            damaged = scan_file(run, 0);
        in_next_file = ends_cleanly && recovery->torn;
    }
    if (!damaged)
        damaged = proves_damage(run, &run->end_marker, run->end_marker.number);
    else if (damaged > 0 && !proves_damage(run, &run->end_marker, run->end_marker.number))
        damaged = run->sink->live && has_grown(run) > 0 ? 0 : damaged;
    if (!damaged && run->end_marker.number > 0 && run->end_marker.log_id != end->last.log_id)
        return fail(run->reader.failure, -EBADMSG,
                    WAL_END_MARKER_NAME
                    " belongs to another data directory than the other files do");
    if (damaged <= 0)
        return damaged;
    return fail(run->reader.failure, -EBADMSG,
                "%s at offset %" PRIu64 ": batch %" PRIu64
                " was synced, but is damaged or missing; restore the file from a copy",
                batch_file_name(end->file_number + in_next_file).text,
                in_next_file ? 0 : end->offset, end->last.number + 1);
}

int recovery_run(struct recovery *recovery, struct files *files, struct recovery_sink *sink,
                 struct failure *failure)
{
    *recovery = (struct recovery){
        .end.file_number = 1, .first_file_number = UINT32_MAX, .start_file_number = 1};
    struct run run = {recovery, sink, {files, failure, .file = -1}};
    /* The end marker first, so that a live one is never ahead of the files. */
    int error = wal_end_marker_read(&run.reader, &run.end_marker);
    if (!error && !(error = read_checkpoint(&run)) && !(error = replay_log(&run)))
        error = judge_tail(&run);
    file_reader_close(&run.reader);
    const int *held = (const int *)run.held.data;
    for (size_t i = 0; i < run.held.size / sizeof *held; i++)
        if (held[i] >= 0)
            files->close(files, held[i]);
    buffer_free(&run.held);
    return error;
}
