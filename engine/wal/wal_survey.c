#include "engine/wal/wal_survey.h"

#include "engine/wal/checkpoint_file.h"
#include "engine/wal/wal_end_marker.h"

struct surveyor {
    struct wal_survey found;
    struct batch_header before_change;
    uint64_t doubtful;
    uint32_t first_file_number, last_file_number;
    struct file_reader reader;
};

static void note_file(void *context, const char *name)
{
    struct surveyor *surveyor = context;
    uint32_t number = batch_file_number(name);
    if (number > 0) {
        surveyor->first_file_number = MIN(surveyor->first_file_number, number);
        surveyor->last_file_number = MAX(surveyor->last_file_number, number);
    }
}

static void note_header(struct surveyor *surveyor, const struct batch_header *stored)
{
    struct wal_survey *found = &surveyor->found;
    if (stored->number > 0 && found->last.number > 0 && stored->log_id != found->last.log_id)
        found->is_mixed = true;
    if (stored->number <= found->last.number)
        return;
    bool follows_gap = stored->number > found->last.number + 1; /* which may have had facts */
    if (stored->size > 0 || follows_gap || found->last.number == 0) {
        surveyor->before_change = follows_gap ? (struct batch_header){0} : found->last;
        found->last_change = batch_original(stored);
    }
    surveyor->doubtful = batch_doubt_after(surveyor->doubtful, &found->last, stored);
    found->last = batch_original(stored);
}

static void scan_file(struct surveyor *surveyor, uint32_t number)
{
    struct file_reader *reader = &surveyor->reader;
    struct batch_header header;
    file_reader_open(reader, batch_file_name(number).text);
    for (uint64_t offset = 0, span; offset + sizeof header <= reader->size; offset += span) {
        span = FILES_ALIGNMENT;
        if (file_reader_read(reader, offset, sizeof header))
            continue;
        memcpy(&header, reader->bytes.data, sizeof header);
        if (!batch_header_intact(&header))
            continue;
        note_header(surveyor, &header);
        span = batch_span(header.size);
    }
}

struct wal_survey wal_survey(struct files *files)
{
    struct surveyor surveyor = {.first_file_number = UINT32_MAX,
                                .reader = {files, &(struct failure){""}, .file = -1}};
    struct file_reader *reader = &surveyor.reader;
    struct checkpoint_header checkpoint;
    if (!file_reader_open(reader, CHECKPOINT_NAME) && reader->file >= 0 &&
        !checkpoint_read_header(reader, &checkpoint))
        note_header(&surveyor, &checkpoint.place.last);
    bool is_listed = files->list(files, note_file, &surveyor) == 0;
    for (uint64_t number = surveyor.first_file_number; number <= surveyor.last_file_number;
         number++)
        scan_file(&surveyor, (uint32_t)number);
    struct batch_header end_marker;
    if (!wal_end_marker_read(reader, &end_marker))
        note_header(&surveyor, &end_marker);
    file_reader_close(reader);
    if (surveyor.doubtful == surveyor.found.last_change.number)
        surveyor.found.before_doubt = surveyor.before_change;
    return is_listed ? surveyor.found : (struct wal_survey){0};
}
