/* The relay's side of one follower's connection. */
#include "net/relay/relay.h"

#include "engine/wal/history.h"
#include "net/io/time.h"
#include "net/protocol/link.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define SEND_BYTES (256 * KIB)
#define NOTE_EVERY_MS 20
#define NOTE_AGE_MAX_MS 1000
#define FIRST_ACK_MS 1000
#define FIRST_ACK_AFTER_LOAD_MS 200
#define PAUSE_MAX_MS 100
#define FOLLOWER_MS_MAX_US 1010 /* how long a millisecond on a follower's clock may take */
#define REMOVED_FILES_MAX 64    /* that a slow follower may keep from being freed: up to 2 GiB */

struct feed {
    struct relay *relay;
    struct files *files;
    const struct shm_position *position;
    int fd, poll_fd;
    struct wire_hello hello;
    struct relay_report report;

    struct log_place end;
    struct trail trail;
    uint64_t sent; /* a batch's number */
    struct buffer out;

    struct wire_ack acks[32];
    size_t ack_bytes;
    int64_t clock_ms, noted_ms; /* the follower's */
    int64_t acked_us;           /* see date_ack() */
    int64_t first_ack_by_us;    /* zero once that has come */
    bool is_misdated;
};

/* Returns the last batch that this follower may be sent, or -ESTALE once the epoch is over. */
static int64_t look_at_log(struct feed *feed)
{
    /* Pairs with the release in announce(): all else is at least as new as this. */
    uint64_t synced = atomic_load_explicit(&feed->position->synced, memory_order_acquire);
    uint64_t place = feed->position->place;
    uint64_t awaited = feed->position->awaited;
    uint64_t committed = feed->position->committed;
    if (feed->report.epoch == 0 || feed->position->epoch != feed->report.epoch)
        return -ESTALE;
    feed->end = (struct log_place){.offset = (place & UINT32_MAX) * FILES_ALIGNMENT,
                                   .file_number = (uint32_t)(place >> 32)};
    bool is_awaited = awaited == feed->hello.node || awaited == SHM_ANY_NODE;
    return (int64_t)(is_awaited ? synced : MIN(committed, synced));
}

/*
 * An ack may have been held up for any time, so its arrival does not show that the follower still
 * follows. The first was sent after the welcome, and its own clock says how much later each next.
 *
 * If the first comes late, as after a checkpoint, all would seem that much too old. They then prove
 * nothing, and once the follower has caught up it is made to connect again.
 */
static void date_ack(struct feed *feed, int64_t clock_ms)
{
    int64_t now_us = time_steady_ms() * 1000;
    uint64_t later_ms = feed->first_ack_by_us ? 0 : (uint64_t)clock_ms - (uint64_t)feed->clock_ms;
    feed->is_misdated |= feed->first_ack_by_us && now_us > feed->first_ack_by_us;
    feed->first_ack_by_us = 0;
    feed->acked_us =
        MIN(feed->acked_us + (int64_t)MIN(later_ms, UINT32_MAX) * FOLLOWER_MS_MAX_US, now_us);
    feed->report.acked_ms = feed->is_misdated ? 0 : feed->acked_us / 1000;
    feed->clock_ms = clock_ms;
}

static int take_acks(struct feed *feed)
{
    for (size_t room = 0, got = 0; got == room;) {
        room = sizeof feed->acks - feed->ack_bytes;
        ssize_t result = recv(feed->fd, (char *)feed->acks + feed->ack_bytes, room, 0);
        if (result <= 0)
            return result == 0 ? -ECONNRESET : errno == EAGAIN ? 0 : -errno;
        feed->ack_bytes += got = (size_t)result;
        size_t count = feed->ack_bytes / sizeof *feed->acks;
        if (count == 0)
            continue;
        if (feed->acks[count - 1].synced > feed->sent)
            return -EPROTO;
        feed->report.synced = feed->acks[count - 1].synced;
        date_ack(feed, feed->acks[count - 1].clock_ms);
        relay_report(feed->relay, &feed->report);
        feed->ack_bytes %= sizeof *feed->acks;
        memmove(feed->acks, feed->acks + count, feed->ack_bytes);
    }
    return 0;
}

static int hold_new_files(struct feed *feed)
{
    uint32_t limit = feed->trail.file_number + REMOVED_FILES_MAX;
    if (limit < feed->end.file_number) {
        int file = feed->files->open(feed->files, batch_file_name(limit).text, FILES_READ);
        if (file < 0)
            return file;
        feed->files->close(feed->files, file);
    }
    return trail_hold(&feed->trail, feed->end.file_number);
}

/* Waits for the follower or the server to do something. */
static int pause_feed(struct feed *feed)
{
    struct epoll_event events[2];
    int count = epoll_wait(feed->poll_fd, events, COUNT_OF(events), PAUSE_MAX_MS);
    for (int i = 0; i < count; i++)
        if (events[i].data.fd == feed->fd)
            return take_acks(feed);
    return count == 0 ? take_acks(feed) : 0; /* an end that came with the last acks has no event */
}

/* After a send that took nothing. */
static int await_room(struct feed *feed)
{
    if (errno != EAGAIN)
        return -errno;
    int error = pause_feed(feed);
    return error ? error : look_at_log(feed) < 0 ? -ESTALE : hold_new_files(feed);
}

static int send_out(struct feed *feed)
{
    int error = feed->out.failed ? -ENOMEM : 0;
    for (size_t done = 0; !error && done < feed->out.size;) {
        ssize_t sent = send(feed->fd, feed->out.data + done, feed->out.size - done, MSG_NOSIGNAL);
        done += (size_t)MAX(sent, 0);
        error = sent < 0 ? await_room(feed) : 0;
    }
    buffer_drop(&feed->out, feed->out.size);
    return error;
}

static int send_frames(struct feed *feed, const struct history_base *base)
{
    int error = 0;
    for (off_t offset = FILES_ALIGNMENT; !error && (uint64_t)offset < base->size;) {
        ssize_t sent = sendfile(feed->fd, base->file, &offset, base->size - (uint64_t)offset);
        error = sent < 0 ? await_room(feed) : sent == 0 ? -EBADMSG : 0;
    }
    return error;
}

/* A server that is frozen, or may have been replaced, cannot say that nothing later is committed.
 */
static void add_note(struct feed *feed)
{
    if ((uint64_t)feed->clock_ms - (uint64_t)feed->noted_ms < NOTE_EVERY_MS)
        return;
    const struct shm_header *header = feed->relay->segment.header;
    int64_t now_ms = time_steady_ms();
    /* These pair with the releases in position_post(): `committed` is at least as new. */
    int64_t fresh_ms = atomic_load_explicit(&header->clocks.fresh_until_ms, memory_order_acquire);
    int64_t since_ms = atomic_load_explicit(&feed->position->ahead_since_ms, memory_order_acquire);
    if (fresh_ms == SHM_ALWAYS_FRESH_MS)
        fresh_ms = header->valid_until_ms;
    if (now_ms - fresh_ms > NOTE_AGE_MAX_MS || since_ms == SHM_NEVER_FRESH_MS)
        return;
    feed->noted_ms = feed->clock_ms;
    uint64_t age_ms = (uint64_t)(now_ms - MIN(MIN(since_ms, fresh_ms), now_ms));
    struct wire_note note = {WIRE_NOTE_MAGIC, .committed = feed->position->committed,
                             (int64_t)((uint64_t)feed->clock_ms - age_ms)};
    buffer_append(&feed->out, &note, sizeof note);
}

static int add_batches(struct feed *feed, uint64_t last)
{
    while (feed->sent < last && feed->out.size < SEND_BYTES) {
        const struct batch_header *batch;
        int error = trail_peek(&feed->trail, &feed->end, &batch);
        if (error || !batch || batch->number != feed->sent + 1)
            return error ? error : -EBADMSG;
        buffer_append(&feed->out, batch, sizeof *batch + batch->size);
        trail_pass(&feed->trail, batch);
        feed->sent++;
    }
    return 0;
}

static int stream_log(struct feed *feed)
{
    for (int64_t last; (last = look_at_log(feed)) >= 0;) {
        if (feed->is_misdated && feed->report.synced + 1 >= (uint64_t)last)
            return -ETIMEDOUT;
        add_note(feed);
        int error = add_batches(feed, (uint64_t)last);
        if (error || (error = send_out(feed)) ||
            (error = feed->sent < (uint64_t)last ? take_acks(feed) : pause_feed(feed)))
            return error;
    }
    return -ESTALE;
}

/* Closing with acks unread would reset the connection, and the note could be lost. */
static void hand_over(struct feed *feed)
{
    struct wire_note note = {WIRE_NOTE_MAGIC, .hands_over = true};
    send(feed->fd, &note, sizeof note, MSG_NOSIGNAL);
    shutdown(feed->fd, SHUT_WR);
    for (int64_t end_ms = time_steady_ms() + WIRE_SILENCE_MS;
         time_steady_ms() < end_ms && link_wait(feed->fd, POLLIN, WIRE_SILENCE_MS) == 0 &&
         take_acks(feed) == 0;)
        continue;
}

__attribute__((format(printf, 3, 4))) static void
refuse(struct wire_welcome *welcome, enum wire_verdict verdict, const char *format, ...)
{
    welcome->verdict = verdict;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(welcome->text, sizeof welcome->text, format, arguments);
    va_end(arguments);
}

static int read_log_id(struct feed *feed, uint64_t *log_id)
{
    struct trail trail;
    const struct batch_header *batch = NULL;
    int error = trail_open_before(&trail, feed->files, &feed->end,
                                  &(struct batch_header){.epoch = UINT64_MAX, UINT64_MAX});
    if (!error && !(error = trail_peek(&trail, &feed->end, &batch)) && batch)
        *log_id = batch->log_id;
    trail_close(&trail);
    return error || batch ? error : -EBADMSG;
}

static void refuse_as_follower(const struct feed *feed, struct wire_welcome *welcome)
{
    refuse(welcome, WIRE_NOT_NOW, "it is not a leader");
    welcome->epoch = feed->position->followed_epoch;
    welcome->log_id = feed->position->followed_log_id;
}

static void refuse_as_superseded(const struct feed *feed, struct wire_welcome *welcome)
{
    refuse(welcome, WIRE_REFUSED,
           "its epoch %" PRIu64 " has been superseded by %" PRIu64 ", so this data is kept",
           feed->report.epoch, feed->hello.epoch);
    struct relay_report report = feed->report;
    report.later_epoch = feed->hello.epoch;
    relay_report(feed->relay, &report);
}

/* Returns whether it may follow. */
static bool admit(struct feed *feed, struct relay_seat *seat, struct wire_welcome *welcome)
{
    const struct wire_hello *hello = &feed->hello;
    const struct relay *relay = feed->relay;
    if (hello->version != WIRE_VERSION)
        refuse(welcome, WIRE_REFUSED, "it speaks version %d of replication, not %" PRIu32,
               WIRE_VERSION, hello->version);
    else if (relay->brief.has_tenants &&
             !tenants_log_in(&relay->tenants, bytes_of(hello->tenant), bytes_of(hello->token)))
        refuse(welcome, WIRE_REFUSED,
               "it needs --follow-as, with the token of a tenant that has the right replicate");
    else if (look_at_log(feed) < 0)
        refuse_as_follower(feed, welcome);
    else if (read_log_id(feed, &welcome->log_id))
        refuse(welcome, WIRE_NOT_NOW, "it cannot read its log");
    else if (hello->last.log_id != welcome->log_id && !hello->is_blank)
        refuse(welcome, WIRE_REFUSED, "its history is another than this data's, which is kept");
    else if (hello->last.log_id == welcome->log_id && hello->epoch > feed->report.epoch)
        refuse_as_superseded(feed, welcome);
    else if (!relay_join(seat, hello->node))
        refuse(welcome, WIRE_NOT_NOW, "it has %d followers already", WIRE_FOLLOWERS_MAX);
    else
        return true;
    return false;
}

static int choose_start(struct feed *feed, struct wire_welcome *welcome, struct history_base *base)
{
    const struct wire_hello *hello = &feed->hello;
    welcome->epoch = feed->report.epoch;
    int match =
        hello->wants_checkpoint || hello->last.log_id != welcome->log_id
            ? HISTORY_IS_GONE
            : history_match(&feed->trail, feed->files, &feed->end, &hello->last, &welcome->batch);
    if (match < 0)
        return match;
    if (match == HISTORY_CONTINUES) {
        welcome->verdict = WIRE_CONTINUE;
        welcome->batch = hello->last;
        return 0;
    }
    bool is_later_term = batch_term(welcome->epoch) > batch_term(hello->last.epoch);
    if (match == HISTORY_FORKS || (match == HISTORY_UNKNOWN && !is_later_term)) {
        welcome->verdict = WIRE_FORK;
        return 0;
    }
    trail_close(&feed->trail);
    int error = history_open_base(base, &feed->trail, feed->files, &feed->end);
    welcome->verdict = WIRE_CHECKPOINT;
    welcome->size = base->size;
    welcome->batch = base->last;
    return error;
}

static bool name_follower(struct feed *feed)
{
    struct wire_hello *hello = &feed->hello;
    hello->host[sizeof hello->host - 1] = hello->tenant[sizeof hello->tenant - 1] =
        hello->token[sizeof hello->token - 1] = 0;
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    if (!hello->host[0] && getpeername(feed->fd, (struct sockaddr *)&peer, &size) == 0)
        getnameinfo((struct sockaddr *)&peer, size, hello->host, sizeof hello->host, NULL, 0,
                    NI_NUMERICHOST);
    feed->report.node = hello->node;
    feed->report.relay_port = hello->relay_port;
    return hello->node != 0 && hello->node != SHM_ANY_NODE &&
           address_set(&feed->report.address, bytes_of(hello->host), hello->port);
}

/* One of another version is read no further than that. */
static bool read_hello(struct feed *feed)
{
    struct wire_hello *hello = &feed->hello;
    int64_t end_ms = time_steady_ms() + WIRE_SILENCE_MS;
    for (size_t size = 0; size < sizeof *hello;) {
        int64_t left_ms = end_ms - time_steady_ms();
        ssize_t got = left_ms > 0 && link_wait(feed->fd, POLLIN, left_ms) == 0
                          ? recv(feed->fd, (char *)hello + size, sizeof *hello - size, 0)
                          : 0;
        size += (size_t)MAX(got, 0);
        bool has_version = size >= offsetof(struct wire_hello, node);
        if (got <= 0 || (has_version && hello->magic != WIRE_MAGIC))
            return false;
        if (has_version && hello->version != WIRE_VERSION)
            return true;
    }
    return name_follower(feed);
}

static void serve(struct feed *feed, struct relay_seat *seat)
{
    const struct relay_brief *brief = &feed->relay->brief;
    struct wire_welcome welcome = {WIRE_MAGIC, .port = brief->port, brief->relay_port};
    struct history_base base = {.file = -1};
    feed->report.epoch = feed->position->epoch;
    int error = admit(feed, seat, &welcome) ? choose_start(feed, &welcome, &base) : 0;
    if (error)
        refuse(&welcome, WIRE_NOT_NOW, "it cannot read its files: %s", strerror(-error));
    feed->sent = welcome.batch.number;
    feed->acked_us = time_steady_ms() * 1000;
    feed->first_ack_by_us =
        feed->acked_us +
        (welcome.verdict == WIRE_CHECKPOINT ? FIRST_ACK_AFTER_LOAD_MS : FIRST_ACK_MS) * 1000;
    bool goes_on = send(feed->fd, &welcome, sizeof welcome, MSG_NOSIGNAL) == sizeof welcome &&
                   welcome.verdict <= WIRE_CHECKPOINT;
    if (goes_on) {
        relay_report(feed->relay, &feed->report);
        error = send_frames(feed, &base);
    }
    if (base.file >= 0)
        feed->files->close(feed->files, base.file);
    if (!goes_on)
        return;
    if (!error && stream_log(feed) == -ESTALE && feed->position->successor == feed->hello.node)
        hand_over(feed);
    feed->report.is_gone = true;
    relay_report(feed->relay, &feed->report);
}

static bool watch(const struct feed *feed, int fd, uint32_t events)
{
    struct epoll_event event = {events | EPOLLET, {.fd = fd}};
    return epoll_ctl(feed->poll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

void feed_run(struct relay_seat *seat)
{
    struct relay *relay = seat->relay;
    struct feed feed = {relay,    &relay->directory.files, &relay->segment.header->position,
                        seat->fd, epoll_create1(0),        .report.feed = seat->feed};
    if (read_hello(&feed) && watch(&feed, feed.fd, EPOLLIN | EPOLLOUT) &&
        watch(&feed, relay->brief.bell_fd, EPOLLIN))
        serve(&feed, seat);
    if (feed.poll_fd >= 0)
        close(feed.poll_fd);
    trail_close(&feed.trail);
    buffer_free(&feed.out);
}
