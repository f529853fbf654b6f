#include "net/relay/wal_sender.h"

#include "engine/wal/event_copy.h"
#include "engine/wal/history.h"
#include "net/io/time.h"
#include "net/tls/channel.h"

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
#define KEEPALIVE_EVERY_MS 20
#define KEEPALIVE_AGE_MAX_MS 1000
#define FIRST_ACK_MS 1000
#define FIRST_ACK_AFTER_LOAD_MS 200
#define AWAIT_MAX_MS 100
#define FOLLOWER_MS_MAX_US 1010 /* how long a millisecond on a follower's clock may take */
#define REMOVED_FILES_MAX 64    /* that a slow follower may keep from being freed: up to 2 GiB */

struct wal_sender {
    struct relay *relay;
    struct files *files;
    const struct shm_position *position;
    struct channel channel; /* its socket is the slot's */
    int poll_fd;
    struct repl_hello hello;
    struct relay_report report;
    uint64_t depth; /* this node's, if it is a remote follower; zero on a leader */

    struct log_place end;
    struct wal_tailer tailer;
    uint64_t sent; /* a batch's number */
    struct buffer out;

    struct repl_ack acks[32];
    size_t ack_bytes;
    int64_t clock_ms,
        keepalive_ms;        /* the follower's clock, at the last ack and the last keepalive */
    int64_t acked_us;        /* see estimate_ack_time() */
    int64_t first_ack_by_us; /* zero once that has come */
    bool has_bad_estimate;
    int64_t passed_fresh_ms; /* a remote follower's own, at the last keepalive */
};

/* The epoch whose batches this node can send, or zero. */
static uint64_t epoch_on_offer(const struct wal_sender *sender)
{
    const struct shm_position *position = sender->position;
    if (position->depth != sender->depth)
        return 0;
    return sender->depth > 0 ? position->followed_epoch : position->epoch;
}

/* Returns the last batch that this follower may be sent, or -ESTALE once the epoch is over. */
static int64_t read_position(struct wal_sender *sender)
{
    /* Pairs with the release in position_post(): all else is at least as new as this. */
    uint64_t synced = atomic_load_explicit(&sender->position->synced, memory_order_acquire);
    uint64_t place = sender->position->place;
    uint64_t synchronous = sender->position->awaited;
    uint64_t committed = sender->position->committed;
    if (sender->report.epoch == 0 || epoch_on_offer(sender) != sender->report.epoch)
        return -ESTALE;
    sender->end = (struct log_place){.offset = (place & UINT32_MAX) * FILES_ALIGNMENT,
                                     .file_number = (uint32_t)(place >> 32)};
    bool is_synchronous = !sender->report.is_remote &&
                          (synchronous == sender->hello.node || synchronous == SHM_ANY_NODE);
    return (int64_t)(is_synchronous ? synced : MIN(committed, synced));
}

/*
 * Works out when an ack was sent, on this machine's clock. It may have been delayed for any time,
 * so its arrival does not show that the follower still follows. But the first ack was sent after
 * the welcome, and the follower's own clock says how much later each of the others was.
 *
 * If the first comes late, as after a checkpoint, every estimate is too old by that much. Acks then
 * confirm nothing, and once the follower has caught up it is made to connect again.
 */
static void estimate_ack_time(struct wal_sender *sender, int64_t clock_ms)
{
    int64_t now_us = time_steady_ms() * 1000;
    uint64_t later_ms =
        sender->first_ack_by_us ? 0 : (uint64_t)clock_ms - (uint64_t)sender->clock_ms;
    sender->has_bad_estimate |= sender->first_ack_by_us && now_us > sender->first_ack_by_us;
    sender->first_ack_by_us = 0;
    sender->acked_us =
        MIN(sender->acked_us + (int64_t)MIN(later_ms, UINT32_MAX) * FOLLOWER_MS_MAX_US, now_us);
    sender->report.acked_ms = sender->has_bad_estimate ? 0 : sender->acked_us / 1000;
    sender->clock_ms = clock_ms;
}

static int take_acks(struct wal_sender *sender)
{
    /* TLS gives a record at a time, so a short one does not show that the socket has no more. */
    for (size_t room = 0, got = 0; got == room || sender->channel.tls;) {
        room = sizeof sender->acks - sender->ack_bytes;
        int64_t result =
            channel_receive(&sender->channel, (char *)sender->acks + sender->ack_bytes, room);
        if (result <= 0)
            return result == 0 ? -ECONNRESET : result == -EAGAIN ? 0 : (int)result;
        sender->ack_bytes += got = (size_t)result;
        size_t count = sender->ack_bytes / sizeof *sender->acks;
        if (count == 0)
            continue;
        uint64_t synced = sender->acks[count - 1].synced & ~REPL_ACK_DISK_FULL;
        if (synced > sender->sent)
            return -EPROTO;
        sender->report.synced = synced;
        sender->report.is_disk_full = sender->acks[count - 1].synced & REPL_ACK_DISK_FULL;
        estimate_ack_time(sender, sender->acks[count - 1].clock_ms);
        relay_send_report(sender->relay, &sender->report);
        sender->ack_bytes %= sizeof *sender->acks;
        memmove(sender->acks, sender->acks + count, sender->ack_bytes);
    }
    return 0;
}

/* Keeps the log's new files open, so that a checkpoint cannot free them before they are sent. */
static int pin_new_files(struct wal_sender *sender)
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

/* Waits for the follower or the server. A close that came with the last acks gives no event. */
static int await_event(struct wal_sender *sender)
{
    struct epoll_event events[2];
    int count = epoll_wait(sender->poll_fd, events, COUNT_OF(events), AWAIT_MAX_MS);
    for (int i = 0; i < count; i++)
        if (events[i].data.fd == sender->channel.fd)
            return take_acks(sender);
    return count == 0 ? take_acks(sender) : 0;
}

/* After a send that took nothing. */
static int await_room(struct wal_sender *sender, int64_t result)
{
    if (result != -EAGAIN)
        return (int)result;
    int error = await_event(sender);
    return error ? error : read_position(sender) < 0 ? -ESTALE : pin_new_files(sender);
}

static int send_out(struct wal_sender *sender)
{
    int error = sender->out.failed ? -ENOMEM : 0;
    for (size_t done = 0; !error && done < sender->out.size;) {
        int64_t sent = channel_send(&sender->channel, buffer_from(&sender->out, done));
        done += (size_t)MAX(sent, 0);
        error = sent < 0 ? await_room(sender, sent) : 0;
    }
    buffer_drop(&sender->out, sender->out.size);
    return error;
}

static int send_now(struct wal_sender *sender, const void *data, size_t size)
{
    buffer_append(&sender->out, data, size);
    return send_out(sender);
}

/* For a few bytes, when the epoch may be over. */
static bool try_to_send(const struct wal_sender *sender, const void *data, size_t size)
{
    return channel_send(&sender->channel, (struct bytes){data, size}) == (int64_t)size;
}

/* As sendfile(), which cannot encrypt. The file may have been opened for direct I/O. */
static int64_t send_from_file(struct wal_sender *sender, int file, off_t *offset, size_t most)
{
    if (!sender->channel.tls) {
        ssize_t sent = sendfile(sender->channel.fd, file, offset, most);
        return sent < 0 ? -errno : sent;
    }
    alignas(FILES_ALIGNMENT) char chunk[SEND_BYTES];
    ssize_t size = pread(file, chunk, MIN(most, sizeof chunk), *offset);
    if (size <= 0)
        return size < 0 ? -errno : 0;
    *offset += size;
    int error = send_now(sender, chunk, (size_t)size);
    return error ? error : size;
}

static int send_frames(struct wal_sender *sender, const struct history_base *base)
{
    int error = 0;
    for (off_t offset = FILES_ALIGNMENT; !error && (uint64_t)offset < base->size;) {
        int64_t sent = send_from_file(sender, base->file, &offset, base->size - (uint64_t)offset);
        error = sent < 0 ? await_room(sender, sent) : sent == 0 ? -EBADMSG : 0;
    }
    return error;
}

/* Tells both the operator and the follower why the copy ends here. Returns an error. */
static int send_unreadable(struct wal_sender *sender, const struct failure *failure)
{
    char text[REPL_TEXT_SIZE] = "";
    snprintf(text, sizeof text, "%.255s", failure->text);
    dprintf(STDERR_FILENO, "hotshelf: cannot send events to a follower: %s\n", text);
    buffer_append(&sender->out, &(struct event_frame){0}, sizeof(struct event_frame));
    buffer_append(&sender->out, text, sizeof text);
    send_out(sender);
    return -EBADMSG;
}

static int send_events(struct wal_sender *sender, struct event_listing *listing, uint32_t topic)
{
    struct event_extent extent = event_extent_relied(listing, topic);
    int error = send_now(sender, &extent, sizeof extent);
    struct failure failure;
    struct event_walk walk;
    event_walk_open(&walk, listing, topic, true, &failure);
    while (!error && walk.last < extent.last) {
        int found = event_walk_next(&walk);
        if (found > 0)
            buffer_append(&sender->out, walk.frame, event_frame_span(walk.frame));
        error = found > 0   ? send_out(sender)
                : found < 0 ? send_unreadable(sender, &failure)
                            : -EBADMSG;
    }
    event_walk_close(&walk);
    return error;
}

/*
 * None is sent if the server is frozen or may have been replaced, as more may be committed. A
 * remote follower passes on its own freshness, however old, for as long as that improves.
 */
static void add_keepalive(struct wal_sender *sender)
{
    if ((uint64_t)sender->clock_ms - (uint64_t)sender->keepalive_ms < KEEPALIVE_EVERY_MS)
        return;
    const struct shm_header *header = sender->relay->segment.header;
    int64_t now_ms = time_steady_ms();
    /* These pair with the releases in position_post(): `committed` is at least as new. */
    int64_t fresh_ms = atomic_load_explicit(&header->clocks.fresh_until_ms, memory_order_acquire);
    int64_t since_ms =
        atomic_load_explicit(&sender->position->ahead_since_ms, memory_order_acquire);
    if (fresh_ms == SHM_ALWAYS_FRESH_MS)
        fresh_ms = header->valid_until_ms;
    bool is_outdated = sender->depth > 0
                           ? fresh_ms <= MAX(sender->passed_fresh_ms, SHM_NEVER_FRESH_MS)
                           : now_ms - fresh_ms > KEEPALIVE_AGE_MAX_MS;
    if (is_outdated || since_ms == SHM_NEVER_FRESH_MS)
        return;
    sender->passed_fresh_ms = fresh_ms;
    sender->keepalive_ms = sender->clock_ms;
    uint64_t age_ms = (uint64_t)(now_ms - MIN(MIN(since_ms, fresh_ms), now_ms));
    struct repl_keepalive keepalive = {REPL_KEEPALIVE_MAGIC,
                                       .committed = sender->position->committed,
                                       (int64_t)((uint64_t)sender->clock_ms - age_ms)};
    if (epoch_on_offer(sender) == sender->report.epoch) /* or `committed` is no longer kept up */
        buffer_append(&sender->out, &keepalive, sizeof keepalive);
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
    for (int64_t last; (last = read_position(sender)) >= 0;) {
        if (sender->has_bad_estimate && !sender->report.is_remote &&
            sender->report.synced + 1 >= (uint64_t)last)
            return -ETIMEDOUT;
        add_keepalive(sender);
        int error = add_batches(sender, (uint64_t)last);
        if (error || (error = send_out(sender)) ||
            (error = sender->sent < (uint64_t)last ? take_acks(sender) : await_event(sender)))
            return error;
    }
    return -ESTALE;
}

/* Closing with acks unread would reset the connection, and the keepalive could be lost. */
static void hand_over(struct wal_sender *sender)
{
    struct repl_keepalive keepalive = {REPL_KEEPALIVE_MAGIC, .hands_over = true};
    try_to_send(sender, &keepalive, sizeof keepalive);
    shutdown(sender->channel.fd, SHUT_WR);
    for (int64_t end_ms = time_steady_ms() + REPL_TIMEOUT_MS;
         time_steady_ms() < end_ms &&
         channel_wait(sender->channel.fd, POLLIN, REPL_TIMEOUT_MS) == 0 && take_acks(sender) == 0;)
        continue;
}

__attribute__((format(printf, 3, 4))) static void
refuse(struct repl_welcome *welcome, enum repl_verdict verdict, const char *format, ...)
{
    welcome->verdict = verdict;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(welcome->text, sizeof welcome->text, format, arguments);
    va_end(arguments);
}

static int read_log_id(struct wal_sender *sender, uint64_t *log_id)
{
    if (sender->depth > 0) { /* its log may have no batch */
        *log_id = sender->position->followed_log_id;
        return 0;
    }
    struct wal_tailer tailer;
    const struct batch_header *batch = NULL;
    int error = wal_tailer_open_before(&tailer, sender->files, &sender->end,
                                       &(struct batch_header){.epoch = UINT64_MAX, UINT64_MAX});
    if (!error && !(error = wal_tailer_peek(&tailer, &sender->end, &batch)) && batch)
        *log_id = batch->log_id;
    wal_tailer_close(&tailer);
    return error || batch ? error : -EBADMSG;
}

static void refuse_as_follower(const struct wal_sender *sender, struct repl_welcome *welcome)
{
    refuse(welcome, REPL_TRY_LATER, "it is not a leader%s",
           sender->report.is_remote ? ", nor a remote follower that is in touch with one" : "");
    if (sender->position->depth > 0)
        return;
    welcome->epoch = sender->position->followed_epoch;
    welcome->log_id = sender->position->followed_log_id;
}

static void refuse_as_superseded(const struct wal_sender *sender, struct repl_welcome *welcome)
{
    refuse(welcome, REPL_REFUSED,
           "its epoch %" PRIu64 " has been superseded by %" PRIu64 ", so this data is kept",
           sender->report.epoch, sender->hello.epoch);
    struct relay_report report = sender->report;
    report.later_epoch = sender->hello.epoch;
    relay_send_report(sender->relay, &report);
}

static void refuse_login(const struct wal_sender *sender, struct repl_welcome *welcome)
{
    refuse(welcome, REPL_REFUSED,
           "it needs --follow-as, with the token of a tenant that has the right replicate");
    relay_audit(sender->relay, sender->channel.fd, "login",
                "no tenant that may replicate has that token");
}

/*
 * Only a leader's log is sure to be the longest of its epoch. Another remote follower may rightly
 * be ahead of this one, and must not be told that it has diverged.
 */
static bool is_ahead_of_remote(const struct wal_sender *sender, uint64_t log_id, uint64_t synced)
{
    const struct repl_hello *hello = &sender->hello;
    uint64_t epoch = sender->report.epoch;
    return sender->depth > 0 && hello->last.log_id == log_id &&
           (hello->epoch > epoch || (hello->last.epoch == epoch && hello->last.number > synced));
}

static bool has_known_version(const struct repl_hello *hello)
{
    return hello->version == REPL_VERSION || hello->version == REPL_VERSION_REMOTE;
}

/* Returns whether it may follow. */
static bool admit(struct wal_sender *sender, struct relay_slot *slot, struct repl_welcome *welcome)
{
    const struct repl_hello *hello = &sender->hello;
    const struct relay *relay = sender->relay;
    bool is_remote = sender->report.is_remote;
    int64_t last = read_position(sender);
    if (!has_known_version(hello))
        refuse(welcome, REPL_REFUSED, "it speaks version %d of replication, not %" PRIu32,
               REPL_VERSION, hello->version);
    else if (relay->config.has_tenants &&
             !tenants_log_in(&relay->tenants, bytes_of(hello->tenant), bytes_of(hello->token)))
        refuse_login(sender, welcome);
    else if (last < 0)
        refuse_as_follower(sender, welcome);
    else if (sender->depth > 0 && !is_remote)
        refuse(welcome, REPL_REFUSED,
               "it is a remote follower, which feeds only nodes with --remote");
    else if (sender->depth >= REPL_DEPTH_MAX)
        refuse(welcome, REPL_REFUSED, "it is %d links from the leader, where a chain ends",
               REPL_DEPTH_MAX);
    else if (read_log_id(sender, &welcome->log_id))
        refuse(welcome, REPL_TRY_LATER, "it cannot read its log");
    else if (hello->last.log_id != welcome->log_id && !hello->is_blank)
        refuse(welcome, REPL_REFUSED, "its history is another than this data's, which is kept");
    else if (is_ahead_of_remote(sender, welcome->log_id, (uint64_t)last))
        refuse(welcome, REPL_TRY_LATER, "it is a remote follower that is behind this one");
    else if (hello->last.log_id == welcome->log_id && hello->epoch > sender->report.epoch)
        refuse_as_superseded(sender, welcome);
    else if (!relay_admit_follower(slot, hello->node, is_remote))
        refuse(welcome, REPL_TRY_LATER, "it has %d %sfollowers already",
               is_remote ? REPL_REMOTES_MAX : REPL_FOLLOWERS_MAX, is_remote ? "remote " : "");
    else
        return true;
    return false;
}

static int choose_start(struct wal_sender *sender, struct repl_welcome *welcome,
                        struct history_base *base)
{
    const struct repl_hello *hello = &sender->hello;
    welcome->epoch = sender->report.epoch;
    int match = hello->wants_checkpoint || hello->last.log_id != welcome->log_id
                    ? HISTORY_IS_GONE
                    : history_match(&sender->tailer, sender->files, &sender->end, &hello->last,
                                    &welcome->batch);
    if (match < 0)
        return match;
    if (match == HISTORY_CONTINUES) {
        welcome->verdict = REPL_CONTINUE;
        welcome->batch = hello->last;
        return 0;
    }
    bool is_later_term = batch_term(welcome->epoch) > batch_term(hello->last.epoch);
    if (match == HISTORY_FORKS || (match == HISTORY_UNKNOWN && !is_later_term)) {
        welcome->verdict = REPL_DIVERGED;
        return 0;
    }
    wal_tailer_close(&sender->tailer);
    int error = history_open_base(base, &sender->tailer, sender->files, &sender->end);
    welcome->verdict = REPL_CHECKPOINT;
    welcome->size = base->size;
    welcome->has_events = history_base_has_events(base);
    welcome->batch = base->last;
    return error;
}

static bool identify_follower(struct wal_sender *sender)
{
    struct repl_hello *hello = &sender->hello;
    hello->host[sizeof hello->host - 1] = hello->tenant[sizeof hello->tenant - 1] =
        hello->token[sizeof hello->token - 1] = 0;
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    if (!hello->host[0] && getpeername(sender->channel.fd, (struct sockaddr *)&peer, &size) == 0)
        getnameinfo((struct sockaddr *)&peer, size, hello->host, sizeof hello->host, NULL, 0,
                    NI_NUMERICHOST);
    sender->report.node = hello->node;
    sender->report.is_remote = hello->version == REPL_VERSION_REMOTE;
    sender->report.relay_port = hello->relay_port;
    return hello->node != 0 && hello->node != SHM_ANY_NODE &&
           address_set(&sender->report.address, bytes_of(hello->host), hello->port);
}

/* A hello of another version is read only as far as its version, for admit() to refuse. */
static bool read_hello(struct wal_sender *sender)
{
    struct repl_hello *hello = &sender->hello;
    int64_t end_ms = time_steady_ms() + REPL_TIMEOUT_MS;
    for (size_t size = 0; size < sizeof *hello;) {
        int64_t left_ms = end_ms - time_steady_ms();
        int64_t got = channel_receive(&sender->channel, (char *)hello + size, sizeof *hello - size);
        if (got == -EAGAIN && left_ms > 0 && channel_wait(sender->channel.fd, POLLIN, left_ms) == 0)
            continue;
        size += (size_t)MAX(got, 0);
        bool has_version = size >= offsetof(struct repl_hello, node);
        if (got <= 0 || (has_version && hello->magic != REPL_MAGIC))
            return false;
        if (has_version && !has_known_version(hello))
            return true;
    }
    return identify_follower(sender);
}

static void serve(struct wal_sender *sender, struct relay_slot *slot)
{
    const struct relay_config *config = &sender->relay->config;
    struct repl_welcome welcome = {REPL_MAGIC, .port = config->port, config->relay_port};
    struct history_base base = {.file = -1};
    sender->depth = sender->position->depth;
    sender->report.epoch = epoch_on_offer(sender);
    welcome.depth = (uint16_t)sender->depth;
    int error = admit(sender, slot, &welcome) ? choose_start(sender, &welcome, &base) : 0;
    if (error)
        refuse(&welcome, REPL_TRY_LATER, "it cannot read its files: %s", strerror(-error));
    sender->sent = welcome.batch.number;
    sender->acked_us = time_steady_ms() * 1000;
    sender->first_ack_by_us =
        sender->acked_us +
        (welcome.verdict == REPL_CHECKPOINT ? FIRST_ACK_AFTER_LOAD_MS : FIRST_ACK_MS) * 1000;
    bool goes_on =
        try_to_send(sender, &welcome, sizeof welcome) && welcome.verdict <= REPL_CHECKPOINT;
    if (goes_on) {
        relay_send_report(sender->relay, &sender->report);
        error = send_frames(sender, &base);
        for (uint32_t topic = 0; topic < TOPICS && welcome.has_events && !error; topic++)
            error = send_events(sender, &base.events, topic);
    }
    history_close_base(&base, sender->files);
    if (!goes_on)
        return;
    if (!error && stream_log(sender) == -ESTALE && !sender->report.is_remote &&
        sender->position->successor == sender->hello.node)
        hand_over(sender);
    sender->report.is_gone = true;
    relay_send_report(sender->relay, &sender->report);
}

static bool add_to_epoll(const struct wal_sender *sender, int fd, uint32_t events)
{
    struct epoll_event event = {events | EPOLLET, {.fd = fd}};
    return epoll_ctl(sender->poll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

static bool secure(struct wal_sender *sender)
{
    if (sender->relay->config.certificate_fd < 0)
        return true;
    SSL_CTX *context = relay_tls_context(sender->relay);
    int error =
        context ? channel_secure(&sender->channel, context, NULL, REPL_TIMEOUT_MS) : -ENOKEY;
    SSL_CTX_free(context);
    if (error && error != -ECONNRESET)
        relay_audit(sender->relay, sender->channel.fd, "TLS handshake",
                    context ? tls_problem(sender->channel.tls, error)
                            : "the certificate has expired");
    return !error;
}

void wal_sender_run(struct relay_slot *slot)
{
    struct relay *relay = slot->relay;
    struct wal_sender sender = {
        relay,      &relay->directory.files, &relay->segment.header->position,
        {slot->fd}, epoll_create1(0),        .report.sender = slot->sender};
    if (secure(&sender) && read_hello(&sender) &&
        add_to_epoll(&sender, sender.channel.fd, EPOLLIN | EPOLLOUT) &&
        add_to_epoll(&sender, relay->config.wake_fd, EPOLLIN))
        serve(&sender, slot);
    if (sender.poll_fd >= 0)
        close(sender.poll_fd);
    tls_free(sender.channel.tls);
    wal_tailer_close(&sender.tailer);
    buffer_free(&sender.out);
}
