#include "net/replication/handshake.h"

#include "engine/wal/event_copy.h"
#include "engine/wal/history.h"
#include "net/io/tcp.h"
#include "net/protocol/link.h"
#include "net/server/listen.h"

#include <errno.h>
#include <glib.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define CANCEL_CHECK_MS 20
#define FETCH_BYTES (2 * MIB)

static int await(struct handshake *handshake, short events)
{
    int error = -ETIMEDOUT;
    for (int waited_ms = 0; error == -ETIMEDOUT && waited_ms < REPL_TIMEOUT_MS;
         waited_ms += CANCEL_CHECK_MS)
        error = handshake->is_cancelled
                    ? -ECANCELED
                    : channel_wait(handshake->channel.fd, events, CANCEL_CHECK_MS);
    return error;
}

static int receive(struct handshake *handshake, void *data, size_t size)
{
    int error = 0;
    for (size_t done = 0; !error && done < size;) {
        int64_t got = channel_receive(&handshake->channel, (char *)data + done, size - done);
        done += (size_t)MAX(got, 0);
        error = got == -EAGAIN            ? await(handshake, POLLIN)
                : got == 0                ? -ECONNRESET
                : got < 0                 ? (int)got
                : handshake->is_cancelled ? -ECANCELED
                                          : 0;
    }
    return error;
}

static int secure(struct handshake *handshake)
{
    int error = -ETIMEDOUT;
    for (int waited_ms = 0; error == -ETIMEDOUT && waited_ms < REPL_TIMEOUT_MS;
         waited_ms += CANCEL_CHECK_MS)
        error = handshake->is_cancelled
                    ? -ECANCELED
                    : channel_secure(&handshake->channel, handshake->tls_context,
                                     handshake->leader.host, CANCEL_CHECK_MS);
    return error;
}

static void make_printable(char text[REPL_TEXT_SIZE])
{
    text[REPL_TEXT_SIZE - 1] = 0;
    for (char *at = text; *at; at++)
        *at = g_ascii_isprint(*at) ? *at : '?';
}

static int exchange_hello(struct handshake *handshake, const struct addrinfo *address)
{
    channel_close(&handshake->channel);
    int fd = handshake->channel.fd =
        socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS))
        return -errno;
    tcp_set_options(fd);
    int error = await(handshake, POLLOUT);
    if (error || (error = secure(handshake)))
        return error;
    int64_t sent = channel_send(&handshake->channel, (struct bytes){(const char *)&handshake->hello,
                                                                    sizeof handshake->hello});
    struct repl_welcome *welcome = &handshake->welcome;
    *welcome = (struct repl_welcome){0};
    /* Even if that has failed: the leader may have said why it has closed. */
    if ((error = receive(handshake, welcome, sizeof *welcome)))
        return sent < 0 ? (int)sent : error;
    make_printable(welcome->text);
    return welcome->magic == REPL_MAGIC && welcome->verdict <= REPL_REFUSED ? 0 : -EPROTO;
}

static int contact_leader(struct handshake *handshake, uint16_t port)
{
    char service[8];
    snprintf(service, sizeof service, "%u", port);
    struct addrinfo *addresses;
    int error = getaddrinfo(handshake->leader.host, service,
                            &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (error)
        return fail(&handshake->failure, -EHOSTUNREACH, "%s", gai_strerror(error));
    struct refusal refusal = {0};
    for (const struct addrinfo *address = addresses; address; address = address->ai_next)
        if (!(error = exchange_hello(handshake, address)) || error == TLS_FAILED ||
            link_read_refusal(
                (struct bytes){(const char *)&handshake->welcome, sizeof handshake->welcome},
                &refusal))
            break;
    freeaddrinfo(addresses);
    if (refusal.text[0]) {
        handshake->welcome = (struct repl_welcome){0};
        return fail(&handshake->failure, TLS_FAILED, "it says that %s", refusal.text);
    }
    if (error == -EPROTO)
        return fail(&handshake->failure, error, "it is no hotshelf, or has no replication");
    return error
               ? fail(&handshake->failure, error, "%s", tls_problem(handshake->channel.tls, error))
               : 0;
}

static int fetch_frames(struct handshake *handshake, int file, char *chunk)
{
    struct files *files = handshake->files;
    uint64_t end = handshake->welcome.size;
    int error = 0;
    for (uint64_t offset = FILES_ALIGNMENT; !error && offset < end; offset += FETCH_BYTES) {
        struct file_job job = {FILE_JOB_WRITE, .file = file,
                               .data = {chunk, MIN(FETCH_BYTES, end - offset)}, offset};
        if (!(error = receive(handshake, chunk, job.data.size)))
            error = files->run(files, &job);
    }
    return error;
}

static int receive_unreadable(struct handshake *handshake)
{
    char text[REPL_TEXT_SIZE];
    int error = receive(handshake, text, sizeof text);
    if (error)
        return error;
    make_printable(text);
    return fail(&handshake->failure, HANDSHAKE_UNREADABLE, "it cannot read its events: %.200s",
                text);
}

/* The frames are verified later, from their files. */
static int fetch_topic(struct handshake *handshake, struct event_copy *copy, uint32_t topic,
                       uint64_t *relied)
{
    struct event_extent extent;
    int error = receive(handshake, &extent, sizeof extent);
    if (error || (error = event_copy_begin_topic(copy, topic, extent.floor)))
        return error;
    *relied = extent.last;
    struct event_frame *frame = copy->frame;
    for (uint64_t last = extent.floor.gone; last < extent.last; last = event_frame_last(frame)) {
        if ((error = receive(handshake, frame, sizeof *frame)))
            return error;
        if (frame->first == 0)
            return receive_unreadable(handshake);
        if (!event_frame_has_sane_sizes(frame) || frame->topic != topic || frame->first != last + 1)
            return -EPROTO;
        if (files_room(handshake->files) < event_frame_span(frame))
            return -ENOSPC;
        if ((error = receive(handshake, frame + 1, event_frame_span(frame) - sizeof *frame)) ||
            (error = event_copy_add_frame(copy)))
            return error;
    }
    return 0;
}

static int fetch_events(struct handshake *handshake, struct event_reliance *events)
{
    struct event_copy copy;
    int error = event_copy_open(&copy, handshake->files, events->generation);
    for (uint32_t topic = 0; topic < TOPICS && !error; topic++)
        error = fetch_topic(handshake, &copy, topic, &events->relied[topic]);
    event_copy_close(&copy);
    return error;
}

static int fetch_files(struct handshake *handshake, struct event_reliance *events)
{
    struct files *files = handshake->files;
    int error = history_discard_fetched(files, &events->generation);
    if (error)
        return error;
    int file = files->run(files, &(struct file_job){FILE_JOB_CREATE, CHECKPOINT_FETCHED_NAME});
    char *chunk = aligned_alloc(FILES_ALIGNMENT, FETCH_BYTES);
    error = file < 0 ? file : chunk ? fetch_frames(handshake, file, chunk) : -ENOMEM;
    free(chunk);
    if (file >= 0)
        files->close(files, file);
    return error || !handshake->welcome.has_events ? error : fetch_events(handshake, events);
}

/*
 * Whether the leader may lack acknowledged writes that are here: the logs could not be compared,
 * and since this node's last batch there has been a promotion that may have lost some.
 */
static bool may_lack_writes(const struct handshake *handshake)
{
    const struct repl_hello *hello = &handshake->hello;
    return !hello->is_blank && !hello->wants_checkpoint && hello->last.flags & BATCH_FOR_REPLICA &&
           batch_era(handshake->welcome.epoch) > batch_era(hello->last.epoch);
}

static int fetch(struct handshake *handshake)
{
    const struct repl_welcome *welcome = &handshake->welcome;
    struct files *files = handshake->files;
    if (welcome->size < FILES_ALIGNMENT || welcome->size % FILES_ALIGNMENT != 0 ||
        !batch_header_intact(&welcome->batch) || welcome->batch.log_id != welcome->log_id)
        return fail(&handshake->failure, -EPROTO, "it offers what is no checkpoint");
    if (handshake->keeps_data)
        return fail(&handshake->failure, -EEXIST,
                    "it offers only a checkpoint, and a leader has lacked writes that are here, so "
                    "this data is kept");
    if (may_lack_writes(handshake))
        return fail(&handshake->failure, -EEXIST,
                    "it offers only a checkpoint, and may have lost writes that are here when it "
                    "was promoted, so this data is kept");
    if (files_room(files) < welcome->size)
        return fail(&handshake->failure, -ENOSPC, "the disk here has no room for its checkpoint");
    handshake->is_fetching = true;
    struct event_reliance events = {0};
    int error = fetch_files(handshake, &events);
    if (error && error != HANDSHAKE_UNREADABLE)
        fail_errno(&handshake->failure, error, "cannot fetch its checkpoint");
    if (!error)
        error = history_seal_fetched(files, welcome->size, &welcome->batch, &events,
                                     &handshake->failure);
    if (error)
        history_discard_fetched(files, &events.generation);
    return error;
}

int handshake_check_privacy(const struct server_options *options, const struct address *leader,
                            struct failure *failure)
{
    if (options->tls.each[TLS_CERT] || options->plaintext || address_is_loopback(leader->host))
        return 0;
    return fail(failure, TLS_FAILED, "%s " LISTEN_NEEDS_TLS, QUOTE(bytes_of(leader->host)));
}

static int contact_relay(struct handshake *handshake)
{
    const struct repl_welcome *welcome = &handshake->welcome;
    int error =
        handshake_check_privacy(handshake->options, &handshake->leader, &handshake->failure);
    if (!error)
        error = contact_leader(handshake, handshake->leader.port);
    if (!error && welcome->verdict == REPL_WRONG_PORT && welcome->relay_port)
        error = contact_leader(handshake, welcome->relay_port);
    if (!error && welcome->verdict == REPL_WRONG_PORT)
        error = fail(&handshake->failure, -EPROTO, "it was started without --relay-port");
    return error;
}

void handshake_introduce(struct repl_hello *hello, const struct replication_options *options,
                         bool is_remote)
{
    hello->magic = REPL_MAGIC;
    hello->version = is_remote ? REPL_VERSION_REMOTE : REPL_VERSION;
    g_strlcpy(hello->host, options->host ? options->host : "", sizeof hello->host);
    g_strlcpy(hello->tenant, options->tenant ? options->tenant : "", sizeof hello->tenant);
    g_strlcpy(hello->token, options->token ? options->token : "", sizeof hello->token);
}

int handshake_probe(struct handshake *handshake)
{
    handshake->channel = (struct channel){.fd = -1};
    int error = contact_relay(handshake);
    channel_close(&handshake->channel);
    return error;
}

static void *run(void *context)
{
    struct handshake *handshake = context;
    const struct repl_welcome *welcome = &handshake->welcome;
    int error = contact_relay(handshake);
    if (!error && welcome->verdict == REPL_CHECKPOINT)
        error = fetch(handshake);
    if (error || welcome->verdict > REPL_CHECKPOINT)
        channel_close(&handshake->channel);
    handshake->error = error;
    handshake->is_done = true;
    eventfd_write(handshake->wake_fd, 1);
    return NULL;
}

int handshake_start(struct handshake *handshake)
{
    handshake->channel = (struct channel){.fd = -1};
    handshake->welcome = (struct repl_welcome){0};
    handshake->is_cancelled = handshake->is_fetching = handshake->is_done = false;
    return -pthread_create(&handshake->thread, NULL, run, handshake);
}

void handshake_join(struct handshake *handshake)
{
    pthread_join(handshake->thread, NULL);
}
