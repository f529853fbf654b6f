#include "perf/training/traffic.h"

#include <glib.h>
#include <stdlib.h>

#define RUN_MAX 64
#define LONG_RUN_ONE_IN 4

static void fill_in(struct traffic *traffic, char text[TRAFFIC_TEXT_MAX])
{
    uint32_t serial = ++traffic->sent[traffic->row];
    char *end = text;
    for (char *at = (char *)traffic->rows[traffic->row].template; *at;) {
        VERIFY(end + NAME_SIZE < text + TRAFFIC_TEXT_MAX);
        char letter = *at++;
        if (letter == '#')
            end +=
                sprintf(end, "%u", bench_random(traffic->random, (uint32_t)strtoul(at, &at, 10)));
        else if (letter == '@')
            end += sprintf(end, "%u", serial);
        else
            *end++ = letter;
    }
    *end = 0;
}

static void make_same(void *context, uint64_t serial, struct load_request *request)
{
    struct traffic *traffic = context;
    char *rest = traffic->texts[serial % TRAFFIC_TEXTS];
    fill_in(traffic, rest);
    request->subject = traffic->row;
    request->command = g_intern_string(strsep(&rest, " "));
    for (request->count = 0; rest; request->count++) {
        VERIFY(request->count < LOAD_ARGS_MAX);
        char *word = strsep(&rest, " ");
        char *end;
        int64_t number = strtoll(word, &end, 10);
        request->args[request->count] = *end ? WORD(word) : hotshelf_arg_integer(number);
    }
}

static void pick_row(struct traffic *traffic)
{
    uint32_t total = 0;
    for (const struct traffic_row *row = traffic->rows; row->template; row++)
        total += row->count;
    uint32_t lot = bench_random(traffic->random, total);
    for (traffic->row = 0; lot >= traffic->rows[traffic->row].count; traffic->row++)
        lot -= traffic->rows[traffic->row].count;
    VERIFY(traffic->row < TRAFFIC_ROWS_MAX);
    bool is_long = bench_random(traffic->random, LONG_RUN_ONE_IN) == 0;
    traffic->left = 1 + (is_long ? bench_random(traffic->random, RUN_MAX) : 0);
}

static void make_any(void *context, uint64_t serial, struct load_request *request)
{
    struct traffic *traffic = context;
    if (traffic->left == 0)
        pick_row(traffic);
    traffic->left--;
    make_same(traffic, serial, request);
}

static void note_reply(void *context, uint32_t row, const hotshelf_value *reply)
{
    struct traffic *traffic = context;
    traffic->accepted[row] += reply->type != HOTSHELF_ERROR;
}

void traffic_set_up(struct target *target)
{
    struct traffic traffic = {traffic_setup};
    const struct load load = {&traffic, make_same, note_reply};
    for (; traffic_setup[traffic.row].template; traffic.row++) {
        VERIFY(traffic.row < TRAFFIC_ROWS_MAX);
        load_run_handle(&library_linked, target->handle, target->settings, &load,
                        traffic_setup[traffic.row].count);
    }
}

struct load traffic_load(struct traffic *traffic)
{
    return (struct load){traffic, make_any, note_reply, .refusable = true};
}

void traffic_verify(const struct traffic *traffic)
{
    for (size_t row = 0; traffic->rows[row].template; row++)
        if (traffic->accepted[row] == 0)
            bench_fail("the server never accepted %s", traffic->rows[row].template);
}
