#include "engine/wal/event_copy.h"

#include <errno.h>
#include <stdlib.h>

struct event_extent event_extent_relied(const struct event_listing *listing, uint32_t topic)
{
    struct event_floor floor = listing->floors[topic];
    uint64_t relied = listing->reliance.relied[topic];
    return (struct event_extent){{MIN(floor.gone, relied), floor.batch}, relied};
}

int event_copy_open(struct event_copy *copy, struct files *files, uint64_t generation)
{
    *copy = (struct event_copy){files, generation, aligned_alloc(FILES_ALIGNMENT, EVENT_FRAME_MAX),
                                .file = -1};
    return copy->frame ? 0 : -ENOMEM;
}

void event_copy_end_file(struct event_copy *copy)
{
    if (copy->file >= 0)
        copy->files->close(copy->files, copy->file);
    copy->file = -1;
}

void event_copy_close(struct event_copy *copy)
{
    event_copy_end_file(copy);
    free(copy->frame);
}

static int create_file(struct event_copy *copy, struct file_name name)
{
    event_copy_end_file(copy);
    copy->name = name;
    copy->size = 0;
    copy->file = copy->files->run(copy->files, &(struct file_job){FILE_JOB_CREATE, name.text});
    return MIN(copy->file, 0);
}

int event_copy_begin_topic(struct event_copy *copy, uint32_t topic, struct event_floor floor)
{
    int error =
        floor.gone > 0 ? create_file(copy, event_floor_name(copy->generation, topic, floor)) : 0;
    event_copy_end_file(copy);
    return error;
}

int event_copy_add_frame(struct event_copy *copy)
{
    const struct event_frame *frame = copy->frame;
    int error =
        copy->file < 0 || copy->size >= EVENT_FILE_BYTES
            ? create_file(copy, event_file_name(copy->generation, frame->topic, frame->first))
            : 0;
    struct file_job job = {FILE_JOB_WRITE, .file = copy->file,
                           .data = {(const char *)frame, event_frame_span(frame)}, copy->size};
    copy->size += job.data.size;
    return error ? error : copy->files->run(copy->files, &job);
}
