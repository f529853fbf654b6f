#include "engine/runtime/reader.h"

#include "engine/domains/todo/model/gate_meters.h"

#include <stdlib.h>

#define READ_ATTEMPTS 3

_Static_assert(ENGINE_PROBES_MAX <= GATE_ACTION_SLOTS / 4, "the meters have room for a group");

/* A fetch races with the writer by design, and then finds out: see view.h. */
#ifdef __SANITIZE_THREAD__
void AnnotateIgnoreReadsBegin(const char *file, int line);
void AnnotateIgnoreReadsEnd(const char *file, int line);
#define BEGIN_FETCHING() AnnotateIgnoreReadsBegin(__FILE__, __LINE__)
#define END_FETCHING() AnnotateIgnoreReadsEnd(__FILE__, __LINE__)
#else
#define BEGIN_FETCHING() (void)0
#define END_FETCHING() (void)0
#endif

struct engine_reader {
    const struct segment *segment;
    struct view view;
    int64_t clock_ms;
    bool is_probed; /* in that view */
    struct probe_space probes;
    struct gate_meters gates;
};

struct engine_reader *engine_reader_create(void)
{
    return calloc(1, sizeof(struct engine_reader));
}

void engine_reader_begin(struct engine_reader *reader, const struct segment *segment,
                         int64_t clock_ms, struct request *const *requests, size_t count)
{
    reader->segment = segment;
    reader->clock_ms = clock_ms;
    reader->view = view_published(segment);
    reader->is_probed = count > 1;
    BEGIN_FETCHING();
    if (reader->is_probed)
        command_probe(&reader->view, requests, count, &reader->probes);
    END_FETCHING();
}

/* The rest of the group goes on in the newer view, so no read sees less than one before it. */
bool engine_reader_run(struct engine_reader *reader, struct request *request, struct reply *reply,
                       hotshelf_status *status)
{
    size_t start = reply->out->size;
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        if (reader->view.lapped) {
            reader->view = view_published(reader->segment);
            reader->is_probed = false;
        }
        if (!reader->is_probed)
            request->lookups = NULL;
        BEGIN_FETCHING();
        *status = command_read(&reader->view, request, reader->clock_ms, reply,
                               attempt == 0 ? &reader->gates : NULL);
        END_FETCHING();
        bool has_failed =
            reply->out->failed || *status == HOTSHELF_TOO_LARGE || *status == HOTSHELF_MOVED;
        if (!reader->view.lapped && !has_failed)
            return true;
        buffer_rewind(reply->out, start);
        if (has_failed)
            break;
    }
    return false;
}

bool engine_reader_has_counts(const struct engine_reader *reader)
{
    return reader->gates.action_count > 0;
}

bool engine_reader_is_full(const struct engine_reader *reader)
{
    return gate_meters_are_full(&reader->gates);
}

void engine_reader_take_counts(struct engine_reader *reader, struct buffer *out)
{
    gate_meters_export(&reader->gates, out);
}
