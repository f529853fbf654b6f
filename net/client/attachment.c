#include "net/client/attachment.h"

#include "net/io/server_time.h"
#include "net/protocol/local.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define READ_ATTEMPTS 3
#define SUCCESSOR_WAIT_MS 250 /* once for each new server; after that, reads only look */

static int ask(const char *dir, char question)
{
    int fd = local_connect(dir);
    if (fd < 0 || send(fd, &question, 1, MSG_NOSIGNAL) == 1)
        return fd;
    int error = -errno;
    close(fd);
    return error;
}

static void stop_asking(struct attachment *attachment)
{
    if (attachment->asking_fd >= 0)
        close(attachment->asking_fd);
    attachment->asking_fd = -1;
}

static int adopt_segment(struct attachment *attachment, const struct local_offer *offer)
{
    struct segment *current = &attachment->segment;
    if (offer->layout != STATE_LAYOUT) {
        segment_close(current);
        return 0;
    }
    struct segment offered;
    int error = segment_map(&offered, offer->segment_fd, STATE_LAYOUT);
    if (error == -ENOMEM) {
        segment_close(current);
        error = segment_map(&offered, offer->segment_fd, STATE_LAYOUT);
    }
    if (error == -ENOMEM)
        return 0; /* for want of address space, it asks the server */
    if (error)
        return error;
    if (current->base && current->header->id == offered.header->id) {
        segment_close(&offered); /* the same segment, and our mapping is warm */
        return 0;
    }
    segment_close(current);
    *current = offered;
    attachment->counters[HOTSHELF_ATTACHMENTS]++;
    return 0;
}

/* Takes the answer to ask(), and the rings in it if `rings` is given. */
static int take_offer(struct attachment *attachment, int fd, int timeout_ms,
                      struct ring_pair *rings)
{
    struct local_offer offer;
    int error = channel_wait(fd, POLLIN, timeout_ms);
    if (error || (error = local_receive_offer(fd, &offer)))
        return error;
    error = adopt_segment(attachment, &offer);
    if (!error && attachment->newest)
        attachment->offer_number = newest_offer_put(attachment->newest, &offer);
    if (!error && rings && attachment->segment.base)
        error = ring_pair_join(rings, offer.rings_fd);
    local_close_offer(offer);
    return error;
}

static int adopt_from_clone(void *attachment, const struct local_offer *offer)
{
    stop_asking(attachment); /* its answer could be an older server's */
    return adopt_segment(attachment, offer);
}

static int catch_up_with_clones(struct attachment *attachment)
{
    return attachment->newest ? newest_offer_use(attachment->newest, &attachment->offer_number,
                                                 adopt_from_clone, attachment)
                              : 0;
}

static int explain(const struct attachment *attachment, int error, struct failure *failure)
{
    if (error == -ENOENT || error == -ECONNREFUSED)
        return fail(failure, -ECONNREFUSED, "no server is running on %s", attachment->dir);
    return error ? fail_errno(failure, error, "cannot attach to %s", attachment->dir) : 0;
}

int attachment_clone(struct attachment *attachment, const char *dir,
                     const struct attachment *original, int timeout_ms, struct failure *failure)
{
    *attachment = (struct attachment){.dir = dir, .asking_fd = -1};
    attachment->random = (uint64_t)time_steady_ns() ^ (uintptr_t)attachment;
    attachment->newest = original ? newest_offer_share(original->newest) : newest_offer_create();
    int error = original || attachment->newest ? catch_up_with_clones(attachment) : -ENOMEM;
    if (error || attachment->segment.base)
        return explain(attachment, error, failure);
    int fd = ask(dir, LOCAL_ASK_SEGMENT);
    error = fd < 0 ? fd : take_offer(attachment, fd, timeout_ms, NULL);
    if (fd >= 0)
        close(fd);
    return explain(attachment, error, failure);
}

int attachment_open(struct attachment *attachment, const char *dir, int timeout_ms,
                    struct failure *failure)
{
    return attachment_clone(attachment, dir, NULL, timeout_ms, failure);
}

void attachment_close(struct attachment *attachment)
{
    segment_close(&attachment->segment);
    stop_asking(attachment);
    newest_offer_release(attachment->newest);
    attachment->newest = NULL;
}

static bool find_successor(struct attachment *attachment)
{
    /* Twice, because the first answer may be the dead server's socket closing at last. */
    for (int attempt = 0; attempt < 2; attempt++) {
        bool asked_before = attachment->asking_fd >= 0;
        if (!asked_before)
            attachment->asking_fd = ask(attachment->dir, LOCAL_ASK_SEGMENT);
        if (attachment->asking_fd < 0)
            return false;
        int error = take_offer(attachment, attachment->asking_fd,
                               asked_before ? 0 : SUCCESSOR_WAIT_MS, NULL);
        if (error == -ETIMEDOUT)
            return false;
        stop_asking(attachment);
        if (!error && (!attachment->segment.base || segment_owner_alive(&attachment->segment)))
            return true;
    }
    return false;
}

bool attachment_refresh(struct attachment *attachment)
{
    if (segment_owner_alive(&attachment->segment))
        return true;
    if (catch_up_with_clones(attachment) != 0)
        segment_close(&attachment->segment); /* it is out of date, so reads go to the server */
    return (attachment->segment.base && segment_owner_alive(&attachment->segment)) ||
           find_successor(attachment);
}

bool attachment_silent(const struct attachment *attachment)
{
    return time_steady_ms() >
           atomic_load_explicit(&attachment->segment.header->valid_until_ms, memory_order_relaxed);
}

int attachment_check_staleness(const struct attachment *attachment, uint32_t bound_ms,
                               struct failure *failure)
{
    const struct shm_header *header = attachment->segment.header;
    /* Pairs with the release in position_post(): a later read sees what was published. */
    int64_t fresh_ms = atomic_load_explicit(&header->clocks.fresh_until_ms, memory_order_acquire);
    if (bound_ms == HOTSHELF_ANY_STALENESS || (fresh_ms == SHM_ALWAYS_FRESH_MS && bound_ms == 0))
        return 0;
    if (fresh_ms == SHM_NEVER_FRESH_MS)
        return fail(failure, -ESTALE, "it is not known how far out of date the data on %s is",
                    attachment->dir);
    if (fresh_ms == SHM_ALWAYS_FRESH_MS)
        fresh_ms = atomic_load_explicit(&header->valid_until_ms, memory_order_relaxed);
    int64_t stale_ms = time_steady_ms() - fresh_ms;
    if (stale_ms > (bound_ms ? bound_ms : HOTSHELF_DEFAULT_STALENESS_MS))
        return fail(failure, -ESTALE, "the data on %s may be %" PRId64 " ms out of date",
                    attachment->dir, stale_ms);
    return 0;
}

static int open_link(struct attachment *attachment, struct link *link)
{
    stop_asking(attachment); /* its answer could be an older server's than the one we now reach */
    link->channel.fd = ask(attachment->dir, LOCAL_ASK_RINGS);
    int error = link->channel.fd < 0
                    ? link->channel.fd
                    : take_offer(attachment, link->channel.fd, link->timeout_ms, &link->rings);
    if (error)
        return error;
    if (!link->rings.region) {
        link_close(link);
        link->channel.fd = local_connect(attachment->dir);
    }
    return link->channel.fd < 0 ? link->channel.fd : link_greet(link);
}

int attachment_link(struct attachment *attachment, struct link *link, struct failure *failure)
{
    int error = open_link(attachment, link);
    if (error)
        link_close(link);
    return explain(attachment, error, failure);
}

struct attached_view attachment_view(const struct attachment *attachment, bool timed)
{
    /* The clock first: a view is then never older than the time that it is read at. */
    int64_t clock_ms = timed ? server_time_ms(&attachment->segment.header->clocks) : 0;
    return (struct attached_view){clock_ms, view_published(&attachment->segment)};
}

bool attachment_try_read(struct attachment *attachment, struct attached_view *at,
                         const struct request *request, struct reply *reply,
                         hotshelf_status *status)
{
    size_t start = reply->out->size;
    reply->random = &attachment->random;
    *status = command_read(&at->view, request, at->clock_ms, reply, NULL);
    attachment->counters[at->view.lapped ? HOTSHELF_LAPPED_READS : HOTSHELF_LOCAL_READS]++;
    if (at->view.lapped)
        buffer_rewind(reply->out, start);
    return !at->view.lapped;
}

bool attachment_read(struct attachment *attachment, const struct request *request,
                     struct reply *reply, hotshelf_status *status)
{
    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        struct attached_view at =
            attachment_view(attachment, request->command->flags & COMMAND_TIMED);
        if (attachment_try_read(attachment, &at, request, reply, status))
            return true;
    }
    attachment->counters[HOTSHELF_FORWARDED_READS]++;
    return false;
}
