#include "engine/wal/event_files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define PREFIX "events-"
#define FLOOR_WORD "gone-"
#define HOLD_ATTEMPTS 5 /* a running server may remove a file between its listing and opening */

struct entry {
    uint64_t generation;
    uint32_t topic;
    int file; /* negative unless it is held */
    bool is_floor;
    uint64_t number; /* a floor's last, or a file's first */
    uint64_t batch;
};

struct file_name event_file_name(uint64_t generation, uint32_t topic, uint64_t first)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, PREFIX "%s-%" PRIu64 "-%012" PRIu64, topic_words[topic],
             generation, first);
    return name;
}

struct file_name event_floor_name(uint64_t generation, uint32_t topic, struct event_floor floor)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text,
             PREFIX "%s-%" PRIu64 "-" FLOOR_WORD "%" PRIu64 "-%" PRIu64, topic_words[topic],
             generation, floor.gone, floor.batch);
    return name;
}

int event_file_refuse(struct failure *failure, const char *name, uint64_t offset)
{
    return fail(failure, -EBADMSG,
                "%s at offset %" PRIu64 ": it is damaged; restore the file from a copy", name,
                offset);
}

static struct file_name name_of(const struct entry *entry)
{
    return entry->is_floor ? event_floor_name(entry->generation, entry->topic,
                                              (struct event_floor){entry->number, entry->batch})
                           : event_file_name(entry->generation, entry->topic, entry->number);
}

static bool take_word(const char **rest, const char *word)
{
    bool is_there = strncmp(*rest, word, strlen(word)) == 0;
    *rest += is_there ? strlen(word) : 0;
    return is_there;
}

static uint64_t take_number(const char **rest)
{
    char *end;
    uint64_t number = strtoull(*rest, &end, 10);
    *rest = end + (*end == '-');
    return MIN(number, INT64_MAX);
}

/* Parsing is lax, so a name counts only if it is just what its parts would be written as. */
static bool parse_name(const char *name, struct entry *entry)
{
    const char *rest = name;
    *entry = (struct entry){.file = -1};
    if (!take_word(&rest, PREFIX))
        return false;
    while (entry->topic < TOPICS && !take_word(&rest, topic_words[entry->topic]))
        entry->topic++;
    if (entry->topic == TOPICS || !take_word(&rest, "-"))
        return false;
    entry->generation = take_number(&rest);
    entry->is_floor = take_word(&rest, FLOOR_WORD);
    entry->number = take_number(&rest);
    entry->batch = take_number(&rest);
    return entry->number > 0 && strcmp(name, name_of(entry).text) == 0;
}

bool event_files_have_name(const char *name)
{
    return parse_name(name, &(struct entry){0});
}

static struct entry *entry_at(const struct event_listing *listing, size_t position)
{
    return position < listing->entries.size / sizeof(struct entry)
               ? (struct entry *)listing->entries.data + position
               : NULL;
}

static bool is_current(const struct event_listing *listing, const struct entry *entry)
{
    return entry->generation == listing->reliance.generation;
}

static bool has_frames_of(const struct event_listing *listing, const struct entry *entry,
                          uint32_t topic)
{
    return is_current(listing, entry) && !entry->is_floor && entry->topic == topic;
}

static void note_name(void *context, const char *name)
{
    struct event_listing *listing = context;
    struct entry entry;
    if (!parse_name(name, &entry))
        return;
    buffer_append(&listing->entries, &entry, sizeof entry);
    struct event_floor *floor = &listing->floors[entry.topic];
    if (is_current(listing, &entry) && entry.is_floor && entry.number > floor->gone)
        *floor = (struct event_floor){entry.number, entry.batch};
}

static int hold_files(struct event_listing *listing)
{
    struct entry *entry;
    for (size_t i = 0; (entry = entry_at(listing, i)); i++) {
        if (!has_frames_of(listing, entry, entry->topic) ||
            entry->number <= listing->floors[entry->topic].gone)
            continue;
        entry->file = listing->files->open(listing->files, name_of(entry).text, FILES_READ);
        if (entry->file < 0)
            return entry->file;
    }
    return 0;
}

int event_listing_open(struct event_listing *listing, struct files *files,
                       const struct event_reliance *reliance, bool holds, struct failure *failure)
{
    *listing = (struct event_listing){0};
    int error = -ENOENT;
    for (int attempt = 0; attempt < HOLD_ATTEMPTS && error == -ENOENT; attempt++) {
        event_listing_close(listing);
        *listing = (struct event_listing){files, *reliance};
        error = files->list(files, note_name, listing);
        if (!error)
            error = listing->entries.failed ? -ENOMEM : holds ? hold_files(listing) : 0;
    }
    return error ? fail_errno(failure, error, "cannot open the files of events") : 0;
}

void event_listing_close(struct event_listing *listing)
{
    const struct entry *entry;
    for (size_t i = 0; (entry = entry_at(listing, i)); i++)
        if (entry->file >= 0)
            listing->files->close(listing->files, entry->file);
    buffer_free(&listing->entries);
}

static struct entry *first_file_after(const struct event_listing *listing, uint32_t topic,
                                      uint64_t number)
{
    struct entry *first = NULL;
    struct entry *entry;
    for (size_t i = 0; (entry = entry_at(listing, i)); i++)
        if (has_frames_of(listing, entry, topic) && entry->number > number &&
            (!first || entry->number < first->number))
            first = entry;
    return first;
}

uint64_t event_listing_next_file(const struct event_listing *listing, uint32_t topic,
                                 uint64_t number)
{
    const struct entry *entry = first_file_after(listing, topic, number);
    return entry ? entry->number - 1 : UINT64_MAX;
}

void event_walk_open(struct event_walk *walk, struct event_listing *listing, uint32_t topic,
                     bool reads_bodies, struct failure *failure)
{
    *walk = (struct event_walk){listing,
                                topic,
                                reads_bodies,
                                {listing->files, failure, .file = -1},
                                .last = listing->floors[topic].gone,
                                .batch = listing->floors[topic].batch};
}

void event_walk_close(struct event_walk *walk)
{
    file_reader_close(&walk->reader);
}

static bool is_owed_more(const struct event_walk *walk)
{
    return walk->last < walk->listing->reliance.relied[walk->topic];
}

/* Returns 1 with the next frame in the reader if it is at `offset`, 0 if it is not, or an error. */
static int read_frame(struct event_walk *walk, uint64_t offset)
{
    struct file_reader *reader = &walk->reader;
    struct event_frame header;
    if (offset + sizeof header > reader->size)
        return 0;
    int error = file_reader_read(reader, offset, sizeof header);
    if (error)
        return error;
    memcpy(&header, reader->bytes.data, sizeof header);
    if (!event_frame_has_sane_sizes(&header) || header.topic != walk->topic ||
        header.first != walk->last + 1 || offset + event_frame_span(&header) > reader->size)
        return 0;
    bool is_whole = walk->reads_bodies || !is_owed_more(walk);
    size_t size = is_whole ? event_frame_span(&header) : event_frame_head_size(&header);
    if ((error = file_reader_read(reader, offset, size)))
        return error;
    const struct event_frame *frame = (const void *)reader->bytes.data;
    if (memcmp(&header, frame, sizeof header) != 0 || !event_frame_head_intact(frame) ||
        (is_whole && !event_frame_body_intact(frame)))
        return 0;
    walk->frame = frame;
    walk->file_first = offset == 0 ? frame->first : walk->file_first;
    walk->last = event_frame_last(frame);
    walk->batch = MAX(walk->batch, frame->batch);
    walk->offset = offset;
    walk->end = offset + event_frame_span(frame);
    return 1;
}

static int end_walk(struct event_walk *walk, uint64_t offset)
{
    const struct file_reader *reader = &walk->reader;
    if (!is_owed_more(walk))
        return 0;
    if (reader->file >= 0 && (offset == 0 || offset < reader->size))
        return event_file_refuse(reader->failure, reader->name.text, offset);
    struct file_name next =
        event_file_name(walk->listing->reliance.generation, walk->topic, walk->last + 1);
    if (reader->file < 0)
        return fail(reader->failure, -EBADMSG, "%s is missing", next.text);
    return fail(reader->failure, -EBADMSG, "%s is missing, or %s is cut short", next.text,
                reader->name.text);
}

int event_walk_next(struct event_walk *walk)
{
    int result = read_frame(walk, walk->end);
    if (result != 0)
        return result;
    struct entry *next = first_file_after(walk->listing, walk->topic, walk->last);
    if (!next || next->number != walk->last + 1)
        return end_walk(walk, walk->end);
    struct file_name name = name_of(next);
    result = next->file < 0 ? file_reader_open(&walk->reader, name.text)
                            : file_reader_adopt(&walk->reader, name.text, next->file);
    next->file = -1;
    if (result == 0)
        result = read_frame(walk, 0);
    return result != 0 ? result : end_walk(walk, 0);
}

static bool is_reached(const struct event_listing *listing, const struct entry *entry,
                       const struct event_files_end *end)
{
    const struct event_floor *floor = &listing->floors[entry->topic];
    if (!is_current(listing, entry))
        return false;
    return entry->is_floor ? entry->number == floor->gone && entry->batch == floor->batch
                           : entry->number > floor->gone && entry->number <= end->file_first;
}

/* After a kill, the last frame may be whole in the page cache only. */
static int cut_and_sync(struct files *files, const char *name, uint64_t size)
{
    int file = files->open(files, name, FILES_WRITE);
    if (file < 0)
        return file;
    int error = files->truncate(files, file, size);
    files->close(files, file);
    return error;
}

static int tidy_listed(const struct event_listing *listing,
                       const struct event_files_end ends[TOPICS])
{
    struct files *files = listing->files;
    if (listing->entries.size == 0)
        return 0;
    /* After a kill, the name of a floor or of the checkpoint may not be durable yet. */
    int error = files->sync_directory(files);
    const struct entry *entry;
    for (size_t i = 0; !error && (entry = entry_at(listing, i)); i++) {
        const struct event_files_end *end = &ends[entry->topic];
        if (!is_reached(listing, entry, end))
            error = files->remove(files, name_of(entry).text);
        else if (!entry->is_floor && entry->number == end->file_first)
            error = cut_and_sync(files, name_of(entry).text, end->size);
    }
    return error ? error : files->sync_directory(files);
}

int event_files_tidy(struct files *files, uint64_t generation,
                     const struct event_files_end ends[TOPICS])
{
    struct event_listing listing;
    int error = event_listing_open(&listing, files, &(struct event_reliance){generation}, false,
                                   &(struct failure){""});
    if (!error)
        error = tidy_listed(&listing, ends);
    event_listing_close(&listing);
    return error;
}

int event_files_keep_generation(struct files *files, uint64_t generation)
{
    struct event_listing listing;
    int error = event_listing_open(&listing, files, &(struct event_reliance){generation}, false,
                                   &(struct failure){""});
    const struct entry *entry;
    for (size_t i = 0; !error && (entry = entry_at(&listing, i)); i++)
        if (!is_current(&listing, entry))
            error = files->remove(files, name_of(entry).text);
    event_listing_close(&listing);
    return error;
}

int64_t event_files_last_batch(struct files *files, const struct event_reliance *reliance)
{
    struct failure failure;
    struct event_listing listing;
    int result = event_listing_open(&listing, files, reliance, false, &failure);
    uint64_t batch = 0;
    for (uint32_t topic = 0; topic < TOPICS && result == 0; topic++) {
        struct event_walk walk;
        event_walk_open(&walk, &listing, topic, false, &failure);
        while ((result = event_walk_next(&walk)) > 0)
            continue;
        batch = MAX(batch, walk.batch);
        event_walk_close(&walk);
    }
    event_listing_close(&listing);
    return result < 0 ? result : (int64_t)MIN(batch, INT64_MAX);
}
