#include "perf/harness/load.h"

#include "net/io/time.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <unistd.h>

#define SILENCE_MAX_MS 60000
#define RECEIVE_BYTES (128 * KIB)
/* Per connection. It is less than either server reads ahead, so sending never waits for long. */
#define IN_FLIGHT_MAX 1024

struct pending {
    uint32_t subject;
    uint32_t serial;
};

struct load_connection {
    struct channel channel;
    struct buffer rest; /* the start of a reply */
    struct pending *pending;
    uint32_t sent, answered;
};

struct load_run {
    const struct settings *settings;
    const struct load *load;
    struct codec codec;
    int epoll;
    struct load_connection *connections;
    uint32_t ring_mask; /* of each one's `pending` */
    struct buffer out, in;
    struct buffer *first_replies; /* by subject, if they are unchanging */
    double *delays_us;            /* by serial, at a fixed rate */
    uint64_t sent, answered, most;
    int64_t start_ns, end_ns, heard_ns;
    int64_t polled_ns, idle_ns; /* when the last poll ended, and the sum of those in vain */
};

static void begin(struct load_run *run, const struct target *target, uint32_t in_flight)
{
    bool by_resp = target->peer || run->load->by_resp;
    codec_init(&run->codec, by_resp);
    run->epoll = epoll_create1(EPOLL_CLOEXEC);
    run->ring_mask = (1U << g_bit_storage(in_flight - 1)) - 1;
    run->connections = g_new(struct load_connection, run->settings->connections);
    for (size_t i = 0; i < run->settings->connections; i++) {
        struct load_connection *each = &run->connections[i];
        *each = (struct load_connection){target_connect(target, by_resp),
                                         .pending = g_new(struct pending, run->ring_mask + 1)};
        epoll_ctl(run->epoll, EPOLL_CTL_ADD, each->channel.fd,
                  &(struct epoll_event){EPOLLIN, {.ptr = each}});
    }
    if (run->load->has_connected)
        run->load->has_connected(run->load->context);
    run->first_replies = g_new0(struct buffer, run->load->unchanging);
    run->polled_ns = run->heard_ns = run->start_ns = time_ns(CLOCK_MONOTONIC);
}

static void finish(struct load_run *run)
{
    for (size_t i = 0; i < run->settings->connections; i++) {
        channel_close(&run->connections[i].channel);
        buffer_free(&run->connections[i].rest);
        g_free(run->connections[i].pending);
    }
    for (size_t i = 0; i < run->load->unchanging; i++)
        buffer_free(&run->first_replies[i]);
    close(run->epoll);
    g_free(run->connections);
    g_free(run->first_replies);
    codec_free(&run->codec);
    buffer_free(&run->out);
    buffer_free(&run->in);
}

static int64_t due_ns(const struct load_run *run, uint64_t serial)
{
    return run->start_ns + (int64_t)((double)serial * 1e9 / run->load->rate);
}

static void send_requests(struct load_run *run, struct load_connection *connection, uint64_t count)
{
    for (; count > 0 && run->sent < run->most; count--) {
        struct load_request request;
        request.subject = 0;
        run->load->make(run->load->context, run->sent, &request);
        connection->pending[connection->sent++ & run->ring_mask] =
            (struct pending){request.subject, (uint32_t)run->sent++};
        codec_put(&run->codec, &run->out, request.subject, request.command, request.args,
                  request.count);
    }
    for (size_t done = 0; done < run->out.size;) {
        int64_t sent = channel_send(&connection->channel, buffer_from(&run->out, done));
        if (sent == -EAGAIN)
            sent = channel_wait(connection->channel.fd, POLLOUT, SILENCE_MAX_MS);
        if (sent < 0)
            bench_fail("cannot send: %s", strerror((int)-sent));
        done += (size_t)sent;
    }
    run->out.size = 0;
}

static void check(const struct load *load, uint32_t subject, const hotshelf_value *reply)
{
    if (reply->type == HOTSHELF_ERROR && !load->refusable)
        bench_fail("refused: %.*s", (int)reply->bytes.size, reply->bytes.data);
    load->check(load->context, subject, reply);
}

/* Verifies the reply at the front of `input` and takes it off. False if it is not whole. */
static bool take_reply(struct load_run *run, struct bytes *input, uint32_t subject)
{
    struct buffer *first = run->load->unchanging ? &run->first_replies[subject] : NULL;
    if (first && first->size > 0) {
        VERIFY(memcmp(input->data, first->data, MIN(input->size, first->size)) == 0);
        if (input->size < first->size)
            return false;
        *input = (struct bytes){input->data + first->size, input->size - first->size};
        return true;
    }
    const char *start = input->data;
    const hotshelf_value *reply = codec_take(&run->codec, input, subject);
    if (reply)
        check(run->load, subject, reply);
    if (reply && first)
        buffer_append(first, start, (size_t)(input->data - start));
    return reply != NULL;
}

static void prefetch(const struct load_run *run, const struct load_connection *connection)
{
    uint32_t count = MIN(connection->sent - connection->answered, run->settings->pipeline);
    for (uint32_t i = 0; run->load->prefetch && i < count; i++)
        run->load->prefetch(
            run->load->context,
            connection->pending[(connection->answered + i) & run->ring_mask].subject);
}

static void receive(struct load_run *run, struct load_connection *connection)
{
    prefetch(run, connection);
    struct buffer *in = &run->in; /* shared by all connections, so it stays in the cache */
    in->size = 0;
    buffer_append(in, connection->rest.data, connection->rest.size);
    int64_t size;
    do {
        VERIFY(buffer_reserve(in, RECEIVE_BYTES));
        size = channel_receive(&connection->channel, in->data + in->size, RECEIVE_BYTES);
        if (size <= 0 && size != -EAGAIN)
            bench_fail("the server closed a connection");
        in->size += (size_t)MAX(size, 0);
    } while (size > 0 && tls_holds_input(connection->channel.tls));
    int64_t now_ns = run->delays_us ? time_ns(CLOCK_MONOTONIC) : 0;
    struct bytes input = buffer_from(in, 0);
    for (; input.size > 0; connection->answered++, run->answered++) {
        VERIFY(connection->answered != connection->sent);
        struct pending pending = connection->pending[connection->answered & run->ring_mask];
        if (!take_reply(run, &input, pending.subject))
            break;
        if (run->delays_us)
            run->delays_us[pending.serial] = (double)(now_ns - due_ns(run, pending.serial)) / 1000;
    }
    connection->rest.size = 0;
    buffer_append(&connection->rest, input.data, input.size);
}

static void send_pipeline(struct load_run *run, struct load_connection *connection)
{
    int64_t now_ns = time_ns(CLOCK_MONOTONIC);
    if (now_ns >= run->end_ns)
        return;
    if (run->load->rate > 0 && due_ns(run, run->sent) > now_ns)
        g_usleep((gulong)(due_ns(run, run->sent) - now_ns) / 1000);
    send_requests(run, connection, run->settings->pipeline);
}

static void take_replies(struct load_run *run, bool polls)
{
    struct epoll_event events[64];
    int ready = epoll_wait(run->epoll, events, COUNT_OF(events), polls ? 0 : SILENCE_MAX_MS);
    if (polls)
        sched_yield(); /* the kernel may want this core to finish a server's sync on */
    int64_t now_ns = time_ns(CLOCK_MONOTONIC);
    if (ready == 0 && run->polled_ns > run->heard_ns)
        run->idle_ns += now_ns - run->polled_ns;
    run->polled_ns = now_ns;
    if (ready > 0 || run->answered == run->sent)
        run->heard_ns = now_ns;
    else if (now_ns - run->heard_ns >= SILENCE_MAX_MS * INT64_C(1000000))
        bench_fail("the server has been silent for a minute");
    for (int i = 0; i < ready; i++) {
        struct load_connection *connection = events[i].data.ptr;
        receive(run, connection);
        if (!run->delays_us && connection->answered == connection->sent)
            send_pipeline(run, connection);
    }
}

static double rate_since(int64_t start_ns, uint64_t count)
{
    return (double)count * 1e9 / (double)(time_ns(CLOCK_MONOTONIC) - start_ns);
}

double load_run(const struct target *target, const struct settings *settings,
                const struct load *load, uint64_t count)
{
    if (!target->port)
        return load_run_handle(&library_linked, target->handle, settings, load, count);
    struct load_run run = {settings, load, .most = count ? count : UINT64_MAX};
    begin(&run, target, settings->pipeline);
    run.end_ns = count ? INT64_MAX : run.start_ns + settings->round_ms * 1000000;
    for (size_t i = 0; i < settings->connections; i++)
        send_pipeline(&run, &run.connections[i]);
    while (run.answered < run.sent)
        take_replies(&run, load->polls);
    double rate = rate_since(run.start_ns, run.answered);
    if (load->busy_ns)
        *load->busy_ns += run.polled_ns - run.start_ns - run.idle_ns;
    finish(&run);
    return rate;
}

void load_run_in_waves(const struct target *target, const struct settings *settings,
                       const struct load *load, uint32_t waves)
{
    struct load_run run = {settings, load, .most = UINT64_MAX};
    begin(&run, target, settings->pipeline);
    for (uint32_t wave = 0; wave < waves; wave++) {
        target_freeze(target);
        for (size_t i = 0; i < settings->connections; i++)
            send_requests(&run, &run.connections[i], settings->pipeline);
        target_thaw(target);
        while (run.answered < run.sent)
            take_replies(&run, false);
    }
    finish(&run);
}

struct latencies load_run_at_rate(const struct target *target, const struct settings *settings,
                                  const struct load *load)
{
    struct load_run run = {settings, load,
                           .most = 1 + (uint64_t)(load->rate * (double)settings->round_ms / 1000)};
    /* Touched now, so that no page fault is timed. */
    run.delays_us = memset(g_new(double, run.most), 0xff, run.most * sizeof(double));
    begin(&run, target, IN_FLIGHT_MAX);
    for (size_t turn = 0; run.answered < run.most;) {
        double elapsed_s = (double)(time_ns(CLOCK_MONOTONIC) - run.start_ns) / 1e9;
        uint64_t due = MIN(1 + (uint64_t)(elapsed_s * load->rate), run.most);
        if (due > run.sent) {
            struct load_connection *next = &run.connections[turn++ % settings->connections];
            send_requests(&run, next,
                          MIN(due - run.sent, IN_FLIGHT_MAX - (next->sent - next->answered)));
        }
        take_replies(&run, true);
    }
    finish(&run);
    double *delays_us = run.delays_us;
    struct latencies latencies = {.p50_us = bench_quantile(delays_us, run.most, 0.5)};
    latencies.p99_us = delays_us[run.most * 99 / 100];
    latencies.p999_us = delays_us[run.most * 999 / 1000];
    g_free(delays_us);
    return latencies;
}

double load_run_handle(const struct library *library, hotshelf *handle,
                       const struct settings *settings, const struct load *load, uint64_t count)
{
    uint32_t in_flight = settings->connections * settings->pipeline;
    uint32_t *subjects = g_new(uint32_t, in_flight);
    uint64_t most = count ? count : UINT64_MAX;
    uint64_t sent = 0;
    int64_t start_ns = time_ns(CLOCK_MONOTONIC);
    for (uint64_t answered = 0; answered < most; answered++) {
        if (in_flight - (sent - answered) >= settings->pipeline) {
            if (!count && time_ns(CLOCK_MONOTONIC) - start_ns >= settings->round_ms * 1000000)
                most = MAX(sent, 1);
            for (; sent < most && sent - answered < in_flight; sent++) {
                struct load_request request;
                request.subject = 0;
                load->make(load->context, sent, &request);
                subjects[sent % in_flight] = request.subject;
                VERIFY(library->send(handle, request.command, request.args, request.count) == 0);
            }
            VERIFY(library->flush(handle) == 0);
        }
        const hotshelf_value *reply;
        if (answered == sent)
            break;
        if (library->receive(handle, &reply) < 0)
            bench_fail("%s", library->message(handle));
        check(load, subjects[answered % in_flight], reply);
    }
    g_free(subjects);
    return rate_since(start_ns, sent);
}
