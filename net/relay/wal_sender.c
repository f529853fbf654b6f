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

struct wal_sender {
    struct relay *relay;
    struct files *files;
    const struct shm_position *position;
    int fd, poll_fd;
    struct wire_hello hello;
    struct relay_report report;

    struct log_place end;
    struct wal_tailer tailer;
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
static int64_t look_at_log(struct wal_sender *sender)
{
    /* Pairs with the release in announce(): all else is at least as new as this. */
    uint64_t synced = atomic_load_explicit(&sender->position->synced, memory_order_acquire);
    uint64_t place = sender->position->place;
    uint64_t awaited = sender->position->awaited;
    uint64_t committed = sender->position->committed;
    if (sender->report.epoch == 0 || sender->position->epoch != sender->report.epoch)
        return -ESTALE;
    sender->end = (struct log_place){.offset = (place & UINT32_MAX) * FILES_ALIGNMENT,
                                     .file_number = (uint32_t)(place >> 32)};
    bool is_awaited = awaited == sender->hello.node || awaited == SHM_ANY_NODE;
    return (int64_t)(is_awaited ? synced : MIN(committed, synced));
}

/*
 * An ack may have been held up for any time, so its arrival does not show that the follower still
 * follows. The first was sent after the welcome, and its own clock says how much later each next.
 *
 * If the first comes late, as after a checkpoint, all would seem that much too old. They then prove
 * nothing, and once the follower has caught up it is made to connect again.
 */
static void date_ack(struct wal_sender *sender, int64_t clock_ms)
{
    int64_t now_us = time_steady_ms() * 1000;
    uint64_t later_ms =
        sender->first_ack_by_us ? 0 : (uint64_t)clock_ms - (uint64_t)sender->clock_ms;
    sender->is_misdated |= sender->first_ack_by_us && now_us > sender->first_ack_by_us;
    sender->first_ack_by_us = 0;
    sender->acked_us =
        MIN(sender->acked_us + (int64_t)MIN(later_ms, UINT32_MAX) * FOLLOWER_MS_MAX_US, now_us);
    sender->report.acked_ms = sender->is_misdated ? 0 : sender->acked_us / 1000;
    sender->clock_ms = clock_ms;
}

static int take_acks(struct wal_sender *sender)
{
    for (size_t room = 0, got = 0; got == room;) {
        room = sizeof sender->acks - sender->ack_bytes;
        ssize_t result = recv(sender->fd, (char *)sender->acks + sender->ack_bytes, room, 0);
        if (result <= 0)
            return result == 0 ? -ECONNRESET : errno == EAGAIN ? 0 : -errno;
        sender->ack_bytes += got = (size_t)result;
        size_t count = sender->ack_bytes / sizeof *sender->acks;
        if (count == 0)
            continue;
        if (sender->acks[count - 1].synced > sender->sent)
            return -EPROTO;
        sender->report.synced = sender->acks[count - 1].synced;
        date_ack(sender, sender->acks[count - 1].clock_ms);
        relay_report(sender->relay, &sender->report);
        sender->ack_bytes %= sizeof *sender->acks;
        memmove(sender->acks, sender->acks + count, sender->ack_bytes);
    }
    return 0;
}

static int hold_new_files(struct wal_sender *sender)
{
    uint32_t limit = sender->tailer.file_number + REMOVED_FILES_MAX;
    if (limit < sender->end.file_number) {
        int file = sender->files->open(sender->files, batch_file_name(limit).text, FILES_READ);
        if (file < 0)
            return file;
        sender->files->close(sender->files, file);
    }
    return wal_tailer_hold(&sender->tailer, sender->end.file_number);
}

/* Waits for the follower or the server to do something. */
static int pause_feed(struct wal_sender *sender)
{
    struct epoll_event events[2];
    int count = epoll_wait(sender->poll_fd, events, COUNT_OF(events), PAUSE_MAX_MS);
    for (int i = 0; i < count; i++)
        if (events[i].data.fd == sender->fd)
            return take_acks(sender);
    return count == 0 ? take_acks(sender)
                      : 0; /* an end that came with the last acks has no event */
}

/* After a send that took nothing. */
static int await_room(struct wal_sender *sender)
{
    if (errno != EAGAIN)
        return -errno;
    int error = pause_feed(sender);
    return error ? error : look_at_log(sender) < 0 ? -ESTALE : hold_new_files(sender);
}

static int send_out(struct wal_sender *sender)
{
    int error = sender->out.failed ? -ENOMEM : 0;
    for (size_t done = 0; !error && done < sender->out.size;) {
        ssize_t sent =
            send(sender->fd, sender->out.data + done, sender->out.size - done, MSG_NOSIGNAL);
        done += (size_t)MAX(sent, 0);
        error = sent < 0 ? await_room(sender) : 0;
    }
    buffer_drop(&sender->out, sender->out.size);
    return error;
}

static int send_frames(struct wal_sender *sender, const struct history_base *base)
{
    int error = 0;
    for (off_t offset = FILES_ALIGNMENT; !error && (uint64_t)offset < base->size;) {
        ssize_t sent = sendfile(sender->fd, base->file, &offset, base->size - (uint64_t)offset);
        error = sent < 0 ? await_room(sender) : sent == 0 ? -EBADMSG : 0;
    }
    return error;
}

/* A server that is frozen, or may have been replaced, cannot say that nothing later is committed.
 */
static void add_note(struct wal_sender *sender)
{
    if ((uint64_t)sender->clock_ms - (uint64_t)sender->noted_ms < NOTE_EVERY_MS)
        return;
    const struct shm_header *header = sender->relay->segment.header;
    int64_t now_ms = time_steady_ms();
    /* These pair with the releases in position_post(): `committed` is at least as new. */
    int64_t fresh_ms = atomic_load_explicit(&header->clocks.fresh_until_ms, memory_order_acquire);
    int64_t since_ms =
        atomic_load_explicit(&sender->position->ahead_since_ms, memory_order_acquire);
    if (fresh_ms == SHM_ALWAYS_FRESH_MS)
        fresh_ms = header->valid_until_ms;
    if (now_ms - fresh_ms > NOTE_AGE_MAX_MS || since_ms == SHM_NEVER_FRESH_MS)
        return;
    sender->noted_ms = sender->clock_ms;
    uint64_t age_ms = (uint64_t)(now_ms - MIN(MIN(since_ms, fresh_ms), now_ms));
    struct wire_note note = {WIRE_NOTE_MAGIC, .committed = sender->position->committed,
                             (int64_t)((uint64_t)sender->clock_ms - age_ms)};
    buffer_append(&sender->out, &note, sizeof note);
}

static int add_batches(struct wal_sender *sender, uint64_t last)
{
    while (sender->sent < last && sender->out.size < SEND_BYTES) {
        const struct batch_header *batch;
        int error = wal_tailer_peek(&sender->tailer, &sender->end, &batch);
        if (error || !batch || batch->number != sender->sent + 1)
            return error ? error : -EBADMSG;
        buffer_append(&sender->out, batch, sizeof *batch + batch->size);
        wal_tailer_pass(&sender->tailer, batch);
        sender->sent++;
    }
    return 0;
}

static int stream_log(struct wal_sender *sender)
{
    for (int64_t last; (last = look_at_log(sender)) >= 0;) {
        if (sender->is_misdated && sender->report.synced + 1 >= (uint64_t)last)
            return -ETIMEDOUT;
        add_note(sender);
        int error = add_batches(sender, (uint64_t)last);
        if (error || (error = send_out(sender)) ||
            (error = sender->sent < (uint64_t)last ? take_acks(sender) : pause_feed(sender)))
            return error;
    }
    return -ESTALE;
}

/* Closing with acks unread would reset the connection, and the note could be lost. */
static void hand_over(struct wal_sender *sender)
{
    struct wire_note note = {WIRE_NOTE_MAGIC, .hands_over = true};
    send(sender->fd, &note, sizeof note, MSG_NOSIGNAL);
    shutdown(sender->fd, SHUT_WR);
    for (int64_t end_ms = time_steady_ms() + WIRE_SILENCE_MS;
         time_steady_ms() < end_ms && link_wait(sender->fd, POLLIN, WIRE_SILENCE_MS) == 0 &&
         take_acks(sender) == 0;)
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

static int read_log_id(struct wal_sender *sender, uint64_t *log_id)
{
    struct wal_tailer tailer;
    const struct batch_header *batch = NULL;
    int error = wal_tailer_open_before(&tailer, sender->files, &sender->end,
                                       &(struct batch_header){.epoch = UINT64_MAX, UINT64_MAX});
    if (!error && !(error = wal_tailer_peek(&tailer, &sender->end, &batch)) && batch)
        *log_id = batch->log_id;
    wal_tailer_close(&tailer);
    return error || batch ? error : -EBADMSG;
}

static void refuse_as_follower(const struct wal_sender *sender, struct wire_welcome *welcome)
{
    refuse(welcome, WIRE_NOT_NOW, "it is not a leader");
    welcome->epoch = sender->position->followed_epoch;
    welcome->log_id = sender->position->followed_log_id;
}

static void refuse_as_superseded(const struct wal_sender *sender, struct wire_welcome *welcome)
{
    refuse(welcome, WIRE_REFUSED,
           "its epoch %" PRIu64 " has been superseded by %" PRIu64 ", so this data is kept",
           sender->report.epoch, sender->hello.epoch);
    struct relay_report report = sender->report;
    report.later_epoch = sender->hello.epoch;
    relay_report(sender->relay, &report);
}

/* Returns whether it may follow. */
static bool admit(struct wal_sender *sender, struct relay_slot *slot, struct wire_welcome *welcome)
{
    const struct wire_hello *hello = &sender->hello;
    const struct relay *relay = sender->relay;
    if (hello->version != WIRE_VERSION)
        refuse(welcome, WIRE_REFUSED, "it speaks version %d of replication, not %" PRIu32,
               WIRE_VERSION, hello->version);
    else if (relay->brief.has_tenants &&
             !tenants_log_in(&relay->tenants, bytes_of(hello->tenant), bytes_of(hello->token)))
        refuse(welcome, WIRE_REFUSED,
               "it needs --follow-as, with the token of a tenant that has the right replicate");
    else if (look_at_log(sender) < 0)
        refuse_as_follower(sender, welcome);
    else if (read_log_id(sender, &welcome->log_id))
        refuse(welcome, WIRE_NOT_NOW, "it cannot read its log");
    else if (hello->last.log_id != welcome->log_id && !hello->is_blank)
        refuse(welcome, WIRE_REFUSED, "its history is another than this data's, which is kept");
    else if (hello->last.log_id == welcome->log_id && hello->epoch > sender->report.epoch)
        refuse_as_superseded(sender, welcome);
    else if (!relay_join(slot, hello->node))
        refuse(welcome, WIRE_NOT_NOW, "it has %d followers already", WIRE_FOLLOWERS_MAX);
    else
        return true;
    return false;
}

static int choose_start(struct wal_sender *sender, struct wire_welcome *welcome,
                        struct history_base *base)
{
    const struct wire_hello *hello = &sender->hello;
    welcome->epoch = sender->report.epoch;
    int match = hello->wants_checkpoint || hello->last.log_id != welcome->log_id
                    ? HISTORY_IS_GONE
                    : history_match(&sender->tailer, sender->files, &sender->end, &hello->last,
                                    &welcome->batch);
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
    wal_tailer_close(&sender->tailer);
    int error = history_open_base(base, &sender->tailer, sender->files, &sender->end);
    welcome->verdict = WIRE_CHECKPOINT;
    welcome->size = base->size;
    welcome->batch = base->last;
    return error;
}

static bool name_follower(struct wal_sender *sender)
{
    struct wire_hello *hello = &sender->hello;
    hello->host[sizeof hello->host - 1] = hello->tenant[sizeof hello->tenant - 1] =
        hello->token[sizeof hello->token - 1] = 0;
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    if (!hello->host[0] && getpeername(sender->fd, (struct sockaddr *)&peer, &size) == 0)
        getnameinfo((struct sockaddr *)&peer, size, hello->host, sizeof hello->host, NULL, 0,
                    NI_NUMERICHOST);
    sender->report.node = hello->node;
    sender->report.relay_port = hello->relay_port;
    return hello->node != 0 && hello->node != SHM_ANY_NODE &&
           address_set(&sender->report.address, bytes_of(hello->host), hello->port);
}

/* One of another version is read no further than that. */
static bool read_hello(struct wal_sender *sender)
{
    struct wire_hello *hello = &sender->hello;
    int64_t end_ms = time_steady_ms() + WIRE_SILENCE_MS;
    for (size_t size = 0; size < sizeof *hello;) {
        int64_t left_ms = end_ms - time_steady_ms();
        ssize_t got = left_ms > 0 && link_wait(sender->fd, POLLIN, left_ms) == 0
                          ? recv(sender->fd, (char *)hello + size, sizeof *hello - size, 0)
                          : 0;
        size += (size_t)MAX(got, 0);
        bool has_version = size >= offsetof(struct wire_hello, node);
        if (got <= 0 || (has_version && hello->magic != WIRE_MAGIC))
            return false;
        if (has_version && hello->version != WIRE_VERSION)
            return true;
    }
    return name_follower(sender);
}

static void serve(struct wal_sender *sender, struct relay_slot *slot)
{
    const struct relay_brief *brief = &sender->relay->brief;
    struct wire_welcome welcome = {WIRE_MAGIC, .port = brief->port, brief->relay_port};
    struct history_base base = {.file = -1};
    sender->report.epoch = sender->position->epoch;
    int error = admit(sender, slot, &welcome) ? choose_start(sender, &welcome, &base) : 0;
    if (error)
        refuse(&welcome, WIRE_NOT_NOW, "it cannot read its files: %s", strerror(-error));
    sender->sent = welcome.batch.number;
    sender->acked_us = time_steady_ms() * 1000;
    sender->first_ack_by_us =
        sender->acked_us +
        (welcome.verdict == WIRE_CHECKPOINT ? FIRST_ACK_AFTER_LOAD_MS : FIRST_ACK_MS) * 1000;
    bool goes_on = send(sender->fd, &welcome, sizeof welcome, MSG_NOSIGNAL) == sizeof welcome &&
                   welcome.verdict <= WIRE_CHECKPOINT;
    if (goes_on) {
        relay_report(sender->relay, &sender->report);
        error = send_frames(sender, &base);
    }
    if (base.file >= 0)
        sender->files->close(sender->files, base.file);
    if (!goes_on)
        return;
    if (!error && stream_log(sender) == -ESTALE &&
        sender->position->successor == sender->hello.node)
        hand_over(sender);
    sender->report.is_gone = true;
    relay_report(sender->relay, &sender->report);
}

static bool watch(const struct wal_sender *sender, int fd, uint32_t events)
{
    struct epoll_event event = {events | EPOLLET, {.fd = fd}};
    return epoll_ctl(sender->poll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

void wal_sender_run(struct relay_slot *slot)
{
    struct relay *relay = slot->relay;
    struct wal_sender sender = {relay,    &relay->directory.files, &relay->segment.header->position,
                                slot->fd, epoll_create1(0),        .report.sender = slot->sender};
    if (read_hello(&sender) && watch(&sender, sender.fd, EPOLLIN | EPOLLOUT) &&
        watch(&sender, relay->brief.bell_fd, EPOLLIN))
        serve(&sender, slot);
    if (sender.poll_fd >= 0)
        close(sender.poll_fd);
    wal_tailer_close(&sender.tailer);
    buffer_free(&sender.out);
}
