#include "net/connectors/files/export_snapshot.h"

#include "engine/wal/directory.h"
#include "net/client/attachment.h"
#include "net/io/time.h"

#include <errno.h>
#include <unistd.h>

#define ATTEMPTS 3 /* a live server's checkpoint may remove a file just before it is opened */
#define WAIT_MS 10000
#define POLL_US 5000
#define EVENTS_KEPT 1000 /* only the last ids are wanted */

/* Waits until the last visible batch is in the files, which under --ack memory takes a moment. */
static int await_shown(const struct attachment *attachment, uint32_t max_staleness_ms,
                       uint64_t *batch, struct failure *failure)
{
    const struct shm_header *header = attachment->segment.header;
    if (!attachment->segment.base)
        return fail(failure, -EAGAIN,
                    "its server has no data that it may show yet, or is of another release");
    struct failure cause;
    if (attachment_check_staleness(attachment, max_staleness_ms, &cause))
        return fail(failure, -ESTALE, "%s; --max-staleness none exports it as it is", cause.text);
    *batch = atomic_load_explicit(&header->log.shown, memory_order_relaxed);
    for (int64_t end_ms = time_steady_ms() + WAIT_MS;
         *batch == 0 || atomic_load_explicit(&header->log.synced, memory_order_relaxed) < *batch;
         usleep(POLL_US)) {
        if (time_steady_ms() > end_ms)
            return fail(failure, -ETIMEDOUT, "its server %s",
                        *batch ? "has not synced its log for 10 s"
                               : "shows nothing; export from a backup");
        if (*batch == 0)
            *batch = atomic_load_explicit(&header->log.shown, memory_order_relaxed);
    }
    return 0;
}

/* Leaves `*batch` alone if no server is running. */
static int find_last_batch(const char *dir, uint32_t max_staleness_ms, uint64_t *batch,
                           struct failure *failure)
{
    struct attachment attachment;
    int error = attachment_open(&attachment, dir, WAIT_MS, failure);
    if (!error)
        error = await_shown(&attachment, max_staleness_ms, batch, failure);
    attachment_close(&attachment);
    return error == -ECONNREFUSED ? 0 : error;
}

int export_snapshot_load(struct offline **data, const char *dir, uint32_t max_staleness_ms,
                         bool *in_doubt, struct failure *failure)
{
    struct directory directory;
    int error = directory_open(&directory, dir, DIRECTORY_SHARED, failure);
    if (error)
        return error;
    uint64_t last_batch = UINT64_MAX;
    error = find_last_batch(dir, max_staleness_ms, &last_batch, failure);
    struct recovery recovery = {0};
    for (int attempt = 1; !error; attempt++) {
        error = offline_load_live(data, &(struct state_options){SHM_SIZE_MAX, EVENTS_KEPT},
                                  &directory.files, last_batch, &recovery, failure);
        if (error != -EBADMSG || attempt == ATTEMPTS)
            break;
        error = 0;
    }
    directory_close(&directory);
    *in_doubt = last_batch == UINT64_MAX && recovery.doubtful > 0;
    return error;
}
