#include "fuzz/stored.h"

#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"
#include "engine/wal/checkpoint_file.h"
#include "engine/wal/wal_end_marker.h"
#include "simulation/system.h"

#include <errno.h>

static const struct state_options options = {SHM_SIZE_MIN, 100};

static void put(struct stored *stored, const char *name, struct file_job job)
{
    struct files *files = &stored->disk.files;
    job.file = files->open(files, name, FILES_WRITE);
    INVARIANT(files->run(files, &job) == 0);
    files->close(files, job.file);
}

void stored_init(struct stored *stored)
{
    stored->random = random_from(1);
    stored->end = (struct log_place){.last.log_id = 1, .file_number = 1};
    system_init(&stored->random);
    disk_init(&stored->disk, &stored->random);
    stored_add_batch(stored, BYTES(""));
}

void stored_destroy(struct stored *stored)
{
    INVARIANT(disk_open_files(&stored->disk) == 0);
    disk_destroy(&stored->disk);
}

void stored_add_batch(struct stored *stored, struct bytes facts)
{
    size_t span = batch_span(facts.size);
    struct batch_header *header = calloc(1, span);
    INVARIANT(header);
    bytes_copy(header + 1, facts);
    batch_seal(header, &stored->end.last, 1, 0, facts);
    put(stored, batch_file_name(stored->end.file_number).text,
        (struct file_job){FILE_JOB_WRITE, .data = {(const char *)header, span},
                          .offset = stored->end.offset});
    stored->end.last = *header;
    stored->end.offset += span;
    free(header);
}

void stored_begin_file(struct stored *stored)
{
    stored->end.file_number++;
    stored->end.offset = 0;
}

void stored_add_wal_end_marker(struct stored *stored)
{
    alignas(8) uint8_t block[FILES_ALIGNMENT];
    put(stored, WAL_END_MARKER_NAME, wal_end_marker_seal(block, &stored->end.last));
}

void stored_add_checkpoint(struct stored *stored, const struct bytes *frames, size_t count)
{
    uint64_t offset = FILES_ALIGNMENT;
    for (const struct bytes *records = frames; records < frames + count; records++) {
        uint8_t *frame = malloc(records->size + 2 * FILES_ALIGNMENT);
        INVARIANT(frame);
        bytes_copy(frame + sizeof(struct checkpoint_frame), *records);
        struct file_job job = checkpoint_seal_frame(frame, records->size, offset, &stored->end);
        put(stored, CHECKPOINT_NAME, job);
        offset += job.data.size;
        free(frame);
    }
    alignas(8) uint8_t block[FILES_ALIGNMENT];
    put(stored, CHECKPOINT_NAME,
        checkpoint_seal_header(block, offset, &stored->end, &(struct event_reliance){0}));
}

void stored_damage(struct stored *stored, const char *const *names, size_t count,
                   struct bytes input)
{
    while (input.size > 0) {
        const char *name = names[fuzz_take(&input, 1) % count];
        struct buffer *file = disk_contents(&stored->disk, name, false);
        size_t offset = fuzz_take(&input, 1) % 4 * FILES_ALIGNMENT + fuzz_take(&input, 1);
        size_t size = fuzz_take(&input, 1);
        if (size == UINT8_MAX)
            stored->disk.files.remove(&stored->disk.files, name);
        else if (size == 0 && file)
            file->size = MIN(file->size, offset);
        for (; file && size > 0 && size < UINT8_MAX && offset < file->size; size--)
            file->data[offset++] = (char)fuzz_take(&input, 1);
    }
}

bool stored_restore(struct stored *stored, struct state *state, struct restored *restored)
{
    struct failure failure;
    int error = restore(state, &options, &stored->disk.files, NULL, restored, &failure);
    INVARIANT(!error || error == -ENOMEM ||
              ((error == -EBADMSG || error == -ENOTSUP) &&
               (strstr(failure.text, "log-") || strstr(failure.text, CHECKPOINT_NAME))));
    return !error;
}

/* Returns the records' size. With `into`, loads them too. */
static size_t save(struct state *state, struct state *into)
{
    static uint8_t records[KIB + SAVER_OVERRUN];
    struct saver saver;
    struct loader loader;
    saver_open(&saver, state->heap.latest);
    loader_init(&loader, into);
    size_t size = 0;
    for (int more = 1; more;) {
        uint8_t *end = records;
        more = saver_run(&saver, &end, records + KIB, KIB);
        struct bytes frame = {(const char *)records, (size_t)(end - records)};
        INVARIANT(more >= 0 && (!into || loader_load(&loader, frame) == 0));
        size += frame.size;
    }
    INVARIANT(loader_finish(&loader) == 0);
    saver_close(&saver);
    return size;
}

void stored_try(struct stored *stored)
{
    struct state state;
    if (!stored_restore(stored, &state, &(struct restored){0}))
        return;
    if (!state_check(&state)) {
        struct state copy;
        INVARIANT(state_create(&copy, &options, &(struct failure){0}) == 0);
        size_t size = save(&state, &copy);
        const char *fault = state_check(&copy);
        if (fault)
            fprintf(stderr, "after a checkpoint, %s\n", fault);
        INVARIANT(!fault && save(&copy, NULL) <= size);
        state_destroy(&copy);
    }
    state_destroy(&state);
}
