#include "load.h"

#include "engine/table.h"
#include "net/client/link.h"
#include "net/time.h"
#include "net/wire/binary.h"
#include "net/wire/resp.h"

#include <arpa/inet.h>
#include <errno.h>
#include <glib.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#define SILENCE_MAX_MS 60000
#define RECEIVE_BYTES (64 * KIB)

struct connection {
    struct link link;
    redisReader *reader; /* for the peer */
    struct buffer in;
    uint32_t *subjects;
    uint32_t sent, answered; /* of this pipeline */
};

struct run {
    const struct settings *settings;
    const struct load *load;
    struct table table;
    const char *name; /* of the last command, with its opcode */
    uint16_t opcode;
    struct buffer out, values;
    uint64_t sent, answered, most;
    int64_t start_ns, end_ns;
};

static void open_connection(struct connection *connection, const struct target *target,
                            uint32_t pipeline)
{
    *connection = (struct connection){.link = {.timeout_ms = SILENCE_MAX_MS},
                                      .subjects = g_new(uint32_t, pipeline)};
    struct sockaddr_in address = {AF_INET, htons(target->port), {htonl(INADDR_LOOPBACK)}};
    int fd = connection->link.fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        bench_fail("cannot connect: %s", strerror(errno));
    if (target->is_peer)
        connection->reader = redisReaderCreate();
    else if (link_greet(&connection->link))
        bench_fail("the server did not answer the hello");
}

static void close_connection(struct connection *connection)
{
    link_close(&connection->link);
    if (connection->reader)
        redisReaderFree(connection->reader);
    buffer_free(&connection->in);
    g_free(connection->subjects);
}

static void put_resp(struct buffer *out, const struct load_request *request)
{
    resp2_format.list(out, 1 + request->count);
    resp2_format.text(out, bytes_of(request->command));
    for (const hotshelf_value *arg = request->args; arg < request->args + request->count; arg++)
        if (arg->type == HOTSHELF_INTEGER)
            resp2_format.decimal(out, (hotshelf_decimal){arg->integer, 0});
        else
            resp2_format.text(out, (struct bytes){arg->bytes.data, arg->bytes.size});
}

static void put_binary(struct run *run, uint32_t id, const struct load_request *request)
{
    if (request->command != run->name) {
        run->name = request->command;
        run->opcode = table_find_name(&run->table, bytes_of(run->name))->opcode;
    }
    size_t start = binary_begin_request(&run->out, id, run->opcode);
    for (size_t i = 0; i < request->count; i++)
        binary_put_argument(&run->out, &request->args[i]);
    binary_end_frame(&run->out, start);
}

static void send_pipeline(struct run *run, struct connection *connection)
{
    connection->answered = connection->sent = 0;
    int64_t now_ns = time_ns(CLOCK_MONOTONIC);
    if (now_ns >= run->end_ns)
        return;
    double due_ns = run->load->rate > 0 ? (double)run->sent * 1e9 / run->load->rate : 0;
    if (due_ns > (double)(now_ns - run->start_ns))
        g_usleep((gulong)(due_ns - (double)(now_ns - run->start_ns)) / 1000);
    for (; connection->sent < run->settings->pipeline && run->sent < run->most;
         connection->sent++) {
        struct load_request request;
        run->load->make(run->load->context, run->sent++, &request);
        connection->subjects[connection->sent] = request.subject;
        if (connection->reader)
            put_resp(&run->out, &request);
        else
            put_binary(run, connection->sent, &request);
    }
    /* The socket blocks, and a pipeline is far smaller than what either server reads ahead. */
    if (write(connection->link.fd, run->out.data, run->out.size) != (ssize_t)run->out.size)
        bench_fail("cannot send: %s", strerror(errno));
    run->out.size = 0;
}

static void check_binary(struct run *run, struct connection *connection)
{
    size_t used = 0;
    for (size_t size; (size = binary_frame_size(buffer_from(&connection->in, used)));
         used += size) {
        uint32_t id;
        VERIFY(binary_decode_reply((struct bytes){connection->in.data + used, size}, &id,
                                   &run->values) == 0);
        VERIFY(id == connection->answered && id < connection->sent);
        const hotshelf_value *reply = (const hotshelf_value *)run->values.data;
        if (reply->type == HOTSHELF_ERROR)
            bench_fail("refused: %.*s", (int)reply->bytes.size, reply->bytes.data);
        run->load->check(run->load->context, connection->subjects[connection->answered++], reply);
        run->answered++;
    }
    buffer_drop(&connection->in, used);
}

static void check_resp(struct run *run, struct connection *connection)
{
    redisReaderFeed(connection->reader, connection->in.data, connection->in.size);
    connection->in.size = 0;
    for (;;) {
        redisReply *reply;
        VERIFY(redisReaderGetReply(connection->reader, (void **)&reply) == REDIS_OK);
        if (!reply)
            return;
        if (reply->type == REDIS_REPLY_ERROR)
            bench_fail("the peer refused: %s", reply->str);
        VERIFY(connection->answered < connection->sent);
        run->load->check_peer(run->load->context, connection->subjects[connection->answered++],
                              reply);
        freeReplyObject(reply);
        run->answered++;
    }
}

static void receive(struct run *run, struct connection *connection)
{
    struct buffer *in = &connection->in;
    ssize_t size = buffer_reserve(in, RECEIVE_BYTES)
                       ? read(connection->link.fd, in->data + in->size, RECEIVE_BYTES)
                       : -1;
    if (size <= 0)
        bench_fail("the server closed a connection");
    in->size += (size_t)size;
    (connection->reader ? check_resp : check_binary)(run, connection);
    if (connection->answered == connection->sent)
        send_pipeline(run, connection);
}

double load_run(const struct target *target, const struct settings *settings,
                const struct load *load, uint64_t count)
{
    struct run run = {.settings = settings, .load = load, .most = count ? count : UINT64_MAX};
    table_init(&run.table);
    struct connection *connections = g_new(struct connection, settings->connections);
    int epoll = epoll_create1(EPOLL_CLOEXEC);
    for (struct connection *each = connections; each < connections + settings->connections;
         each++) {
        open_connection(each, target, settings->pipeline);
        epoll_ctl(epoll, EPOLL_CTL_ADD, each->link.fd,
                  &(struct epoll_event){EPOLLIN, {.ptr = each}});
    }

    run.start_ns = time_ns(CLOCK_MONOTONIC);
    run.end_ns = count ? INT64_MAX : run.start_ns + settings->round_ms * 1000000;
    for (size_t i = 0; i < settings->connections; i++)
        send_pipeline(&run, &connections[i]);
    while (run.answered < run.sent) {
        struct epoll_event events[64];
        int ready = epoll_wait(epoll, events, COUNT_OF(events), SILENCE_MAX_MS);
        if (ready == 0)
            bench_fail("the server has been silent for a minute");
        for (int i = 0; i < ready; i++)
            receive(&run, events[i].data.ptr);
    }
    double rate = (double)run.answered * 1e9 / (double)(time_ns(CLOCK_MONOTONIC) - run.start_ns);

    for (size_t i = 0; i < settings->connections; i++)
        close_connection(&connections[i]);
    close(epoll);
    g_free(connections);
    buffer_free(&run.out);
    buffer_free(&run.values);
    return rate;
}
