/* An attached client's read-only mapping of the segment, kept up through restarts of the server. */
#pragma once

#include "engine/command/command.h"
#include "engine/core/state_config.h"
#include "net/client/newest_offer.h"
#include "net/protocol/link.h"
#include "shm/mvcc/view.h"

struct attachment {
    const char *dir;
    struct segment segment; /* unmapped if the server's layout is not this library's */
    int asking_fd;          /* a request to the dead server's successor that is not yet answered */
    uint64_t random;        /* see struct reply */
    uint64_t counters[HOTSHELF_ATTACHMENTS + 1];
    struct newest_offer *newest; /* shared with its clones; null if it was never opened */
    uint64_t offer_number;       /* of the last of those that it has taken */
};

int attachment_open(struct attachment *attachment, const char *dir, int timeout_ms,
                    struct failure *failure);

/* Asks the server only if `original`, which another thread may be using, has no segment to give. */
int attachment_clone(struct attachment *attachment, const char *dir,
                     const struct attachment *original, int timeout_ms, struct failure *failure);
void attachment_close(struct attachment *attachment);

/* If the server is gone, tries to map its successor's segment. Returns whether either is alive. */
bool attachment_refresh(struct attachment *attachment);

/* Whether a live server has missed its heartbeat. */
bool attachment_silent(const struct attachment *attachment);

/*
 * Whether reads may use the mapped state under that bound, which is as in hotshelf_options.
 * Returns 0 or -ESTALE.
 */
int attachment_check_staleness(const struct attachment *attachment, uint32_t bound_ms,
                               struct failure *failure);

/* Opens a link for writes: rings, or the socket itself if the layout is another. */
int attachment_link(struct attachment *attachment, struct link *link, struct failure *failure);

/* A view to read in, and the time for reads that are `timed`. */
struct attached_view {
    int64_t clock_ms;
    struct view view;
};

struct attached_view attachment_view(const struct attachment *attachment, bool timed);

/* Runs a read, and appends its reply. If the view is lapped, that is taken back and this is false.
 */
bool attachment_try_read(struct attachment *attachment, struct attached_view *at,
                         const struct request *request, struct reply *reply,
                         hotshelf_status *status);

/* The same in views of its own. False if the writer lapped it every time. */
bool attachment_read(struct attachment *attachment, const struct request *request,
                     struct reply *reply, hotshelf_status *status);
