#include "simulation/cluster/connection.h"

#include "simulation/cluster/machines.h"
#include "simulation/cluster/nodes.h"
#include "simulation/cluster/run.h"

#include <netinet/in.h>
#include <poll.h>
#include <stdarg.h>
#include <unistd.h>

#define HELLO "\xb5HSP\1\0\0\0"
#define HELLO_SIZE 8

enum tag { TAG_NULL, TAG_INTEGER, TAG_BYTES, TAG_REAL, TAG_DECIMAL, TAG_LIST, TAG_MAP, TAG_ERROR };
enum { TAG_SHORT_INTEGER = 0x40, TAG_SHORT_BYTES = 0x80 };

void connection_dial(struct connection *connection, uint32_t node)
{
    static uint64_t opened;
    bool is_binary = run_one_in(2);
    *connection = (struct connection){socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), node,
                                      ++opened, is_binary, is_binary};
    struct sockaddr_in address = {AF_INET, htons(NODE_PORT), {htonl(MACHINE_FIRST_ADDRESS + node)}};
    (void)connect(connection->fd, (struct sockaddr *)&address, sizeof address);
    if (is_binary)
        buffer_append(&connection->out, HELLO, HELLO_SIZE);
}

void connection_hang_up(struct connection *connection)
{
    close(connection->fd);
    connection->fd = -1;
    buffer_free(&connection->out);
    buffer_free(&connection->in);
}

static void put_binary(struct buffer *out, uint32_t id, char **words)
{
    uint32_t size = sizeof id + sizeof(uint16_t);
    for (char **word = words; *word; word++)
        size += (uint32_t)(1 + sizeof(uint32_t) + strlen(*word));
    buffer_append(out, &size, sizeof size);
    buffer_append(out, &id, sizeof id);
    buffer_append(out, &(uint16_t){0}, sizeof(uint16_t));
    for (char **word = words; *word; word++) {
        buffer_append(out, &(uint8_t){TAG_BYTES}, 1);
        buffer_append(out, &(uint32_t){(uint32_t)strlen(*word)}, sizeof(uint32_t));
        buffer_append(out, *word, strlen(*word));
    }
}

void connection_add(struct connection *connection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    connection->requests++;
    if (connection->is_binary) {
        put_binary(&connection->out, connection->requests, words);
    } else if (run_one_in(8)) {
        buffer_printf(&connection->out, "%s\r\n", line);
    } else {
        buffer_printf(&connection->out, "*%u\r\n", g_strv_length(words));
        for (char **word = words; *word; word++)
            buffer_printf(&connection->out, "$%zu\r\n%s\r\n", strlen(*word), *word);
    }
}

/* Each of these takes from the start of `in`, and is false if that has too little. */

static bool take(struct bytes *in, void *data, size_t size)
{
    if (in->size < size)
        return false;
    if (data)
        memcpy(data, in->data, size);
    *in = (struct bytes){in->data + size, in->size - size};
    return true;
}

static bool take_word(struct bytes *in, size_t size, const char *prefix, GPtrArray *words)
{
    if (in->size >= size)
        g_ptr_array_add(words, g_strdup_printf("%s%.*s", prefix, (int)size, in->data));
    return take(in, NULL, size);
}

static bool take_resp(struct bytes *in, GPtrArray *words)
{
    for (int64_t left = 1; left > 0; left--) {
        char type;
        const char *end = memchr(in->data, '\n', in->size);
        if (!end || !take(in, &type, 1))
            return false;
        EXPECT(type && strchr("+-:$*", type) && end > in->data, "a reply is not RESP");
        size_t size = (size_t)(end - in->data) - 1;
        bool has_length = type == '$' || type == '*';
        int64_t length = has_length ? strtoll(in->data, NULL, 10) : 0;
        if (has_length)
            take(in, NULL, size);
        else
            take_word(in, size, type == '-' ? "-" : "", words);
        take(in, NULL, 2);
        if (length < 0)
            g_ptr_array_add(words, g_strdup(NIL));
        else if (type == '*')
            left += length;
        else if (type == '$' && !(take_word(in, (size_t)length, "", words) && take(in, NULL, 2)))
            return false;
    }
    return true;
}

/* Returns how many values follow as its items, or -1 if it is malformed. */
static int64_t take_value(struct bytes *in, GPtrArray *words)
{
    uint8_t tag = TAG_DECIMAL;
    uint32_t size;
    int64_t integer;
    double real;
    take(in, &tag, 1);
    if (tag >= TAG_SHORT_BYTES)
        return take_word(in, tag - TAG_SHORT_BYTES, "", words) ? 0 : -1;
    if (tag >= TAG_SHORT_INTEGER)
        g_ptr_array_add(words, g_strdup_printf("%d", tag - TAG_SHORT_INTEGER));
    else if (tag == TAG_NULL)
        g_ptr_array_add(words, g_strdup(NIL));
    else if (tag == TAG_INTEGER && take(in, &integer, sizeof integer))
        g_ptr_array_add(words, g_strdup_printf("%" PRId64, integer));
    else if (tag == TAG_REAL && take(in, &real, sizeof real))
        g_ptr_array_add(words, g_strdup_printf("%.17g", real));
    else if ((tag == TAG_BYTES || tag == TAG_ERROR) && take(in, &size, sizeof size))
        return take_word(in, size, tag == TAG_ERROR ? "-" : "", words) ? 0 : -1;
    else if ((tag == TAG_LIST || tag == TAG_MAP) && take(in, &size, sizeof size))
        return (int64_t)size * (tag == TAG_MAP ? 2 : 1);
    else
        return -1;
    return 0;
}

static bool take_frame(struct bytes *in, uint32_t expected_id, GPtrArray *words)
{
    uint32_t size;
    if (!take(in, &size, sizeof size) || in->size < size)
        return false;
    struct bytes frame = {in->data, size};
    uint32_t id = 0;
    take(&frame, &id, sizeof id);
    EXPECT(id == expected_id, "a reply is out of order: %u in place of %u", id, expected_id);
    for (int64_t left = 1, items; left > 0; left += items - 1)
        EXPECT((items = take_value(&frame, words)) >= 0, "a reply's frame is malformed");
    EXPECT(frame.size == 0, "a reply's frame has more than one value");
    return take(in, NULL, size);
}

static bool take_reply(struct connection *connection, GPtrArray *words)
{
    struct bytes in = buffer_from(&connection->in, 0);
    char hello[HELLO_SIZE] = HELLO;
    g_ptr_array_set_size(words, 0);
    if ((connection->awaits_hello && !take(&in, hello, sizeof hello)) ||
        !(connection->is_binary ? take_frame(&in, connection->replies + 1, words)
                                : take_resp(&in, words)))
        return false;
    EXPECT(memcmp(hello, HELLO, HELLO_SIZE) == 0, "the server's hello is wrong");
    connection->awaits_hello = false;
    buffer_drop(&connection->in, connection->in.size - in.size);
    connection->replies++;
    EXPECT(connection->replies < connection->requests || connection->in.size == 0,
           "there is a reply to no request");
    return true;
}

/* An error shows when the client next receives. */
static void send_some(struct connection *connection)
{
    struct buffer *out = &connection->out;
    size_t size = run_one_in(3) ? 1 + run_below(out->size) : out->size;
    ssize_t sent = send(connection->fd, out->data, size, MSG_NOSIGNAL);
    buffer_drop(out, (size_t)MAX(sent, 0));
    if (out->size > 0)
        fiber_sleep(run_between(0, 4 * MS_US));
    else if (connection->ends_input)
        shutdown(connection->fd, SHUT_WR);
}

int connection_await(struct connection *connection, int64_t until_us, GPtrArray *words)
{
    while (!take_reply(connection, words)) {
        struct pollfd polled = {connection->fd, connection->out.size ? POLLIN | POLLOUT : POLLIN};
        if (now_us() >= until_us || poll(&polled, 1, (int)((until_us - now_us()) / MS_US)) == 0)
            return -ETIMEDOUT;
        if (polled.revents & POLLOUT && connection->out.size > 0)
            send_some(connection);
        char data[4 * KIB];
        ssize_t size = recv(connection->fd, data, sizeof data, 0);
        if (size == 0 || (size < 0 && errno != EAGAIN))
            return -ECONNRESET;
        buffer_append(&connection->in, data, (size_t)MAX(size, 0));
    }
    return 0;
}
