#include "engine/command/rights.h"
#include "engine/core/domain.h"
#include "engine/domains/events/model/changes.h"
#include "engine/domains/events/model/consumers.h"
#include "net/protocol/binary.h"
#include "simulation/system.h"
#include "simulation/world.h"

#define CONSUMER "keeper"
#define COUNT_MAX 40

static const struct tenant tenants[] = {{{"tenant0", 7}}, {{"tenant1", 7}}};

struct entry {
    uint64_t id;
    size_t offset, size; /* in the ledger's `bytes`; no size if it was gone as soon as it came */
    const struct tenant *owner;
    char user[24]; /* empty if it is about none */
    bool is_erasure;
};

static struct view *view_of(struct world *world)
{
    return &world->engine.writer.state.heap.latest;
}

static const struct topics *topics_of(struct world *world)
{
    return view_peek(view_of(world), world->engine.writer.state.root->topics);
}

static const struct entry *entry_of(const struct event_ledger *ledger, uint32_t topic,
                                    uint64_t number)
{
    INVARIANT(number > 0 && number * sizeof(struct entry) <= ledger->entries[topic].size);
    return (const struct entry *)ledger->entries[topic].data + number - 1;
}

static const struct tenant *owner_of(struct world *world, uint64_t number)
{
    for (size_t i = 0; i < COUNT_OF(tenants); i++) {
        struct event_owner owner =
            owners_find(view_of(world), &topics_of(world)->owners, tenants[i].name);
        if (owner_number_of(view_of(world), &owner,
                            owner_count_up_to(view_of(world), &owner, number)) == number)
            return &tenants[i];
    }
    return NULL;
}

static void note_user(struct entry *entry, struct bytes event)
{
    if (event.size == 0)
        return;
    struct bytes encoded = {event.data + sizeof(int64_t), event.size - sizeof(int64_t)};
    uint8_t code = (uint8_t)encoded.data[0];
    const struct fact_type *type = code == row_changed.code ? &row_changed : state_fact_type(code);
    alignas(8) char fact[FACT_STRUCT_MAX];
    fact_decode(type, &encoded, fact);
    entry->is_erasure = type == &user_erased;
    if (type->event->personal_count == 0)
        return;
    struct bytes user = *(const struct bytes *)(fact + type->event->personal[0]);
    INVARIANT(user.size < sizeof entry->user);
    if (user.data)
        bytes_copy(entry->user, user);
}

/* By an erasure that comes after that number, and that the world has. */
static bool is_erased_after(const struct event_ledger *ledger, struct world *world, uint32_t topic,
                            uint64_t number, const char *user)
{
    for (uint64_t later = topics_of(world)->streams[topic].newest; later > number; later--) {
        const struct entry *entry = entry_of(ledger, topic, later);
        if (entry->is_erasure && !entry->owner && strcmp(entry->user, user) == 0)
            return true;
    }
    return false;
}

bool event_ledger_has_erasure(const struct event_ledger *ledger, struct world *world,
                              const char *user)
{
    return is_erased_after(ledger, world, TOPIC_BOARD, 0, user);
}

void event_ledger_note(struct event_ledger *ledger, struct world *world)
{
    const struct topics *topics = topics_of(world);
    for (uint32_t topic = 0; topic < TOPICS; topic++) {
        const struct stream *stream = &topics->streams[topic];
        struct buffer *entries = &ledger->entries[topic];
        for (uint64_t number;
             (number = entries->size / sizeof(struct entry) + 1) <= stream->newest;) {
            struct stream_cursor cursor;
            stream_open(&cursor, view_of(world), stream, number - 1);
            struct bytes event = number > stream->dropped ? stream_next(&cursor) : BYTES("");
            struct entry entry = {ids_of_number(view_of(world), &topics->skips[topic], number),
                                  ledger->bytes.size, event.size,
                                  topic == TOPIC_COUPON ? owner_of(world, number) : NULL};
            note_user(&entry, event);
            buffer_append(&ledger->bytes, event.data, event.size);
            buffer_append(entries, &entry, sizeof entry);
            INVARIANT(!entries->failed && !ledger->bytes.failed);
        }
    }
}

void event_ledger_cut(struct event_ledger *ledger, struct world *world)
{
    for (uint32_t topic = 0; topic < TOPICS; topic++) {
        size_t size = topics_of(world)->streams[topic].newest * sizeof(struct entry);
        world_expect(world, size <= ledger->entries[topic].size, "events have come from nowhere");
        ledger->entries[topic].size = size;
    }
}

void event_ledger_free(struct event_ledger *ledger)
{
    for (uint32_t topic = 0; topic < TOPICS; topic++)
        buffer_free(&ledger->entries[topic]);
    buffer_free(&ledger->bytes);
}

void event_floor_note(struct world *world)
{
    const struct engine *engine = &world->engine;
    for (uint32_t topic = 0; topic < TOPICS; topic++) {
        uint64_t batch = engine->events.catalog.topics[topic].floor.batch;
        if (batch > engine->writer.log.end.last.number)
            world->events_gone_by_batch = MAX(world->events_gone_by_batch, batch);
    }
}

bool event_floor_is_ahead(const struct world *world)
{
    const struct engine *engine = &world->engine;
    uint64_t batch = world->events_gone_by_batch;
    for (uint32_t topic = 0; topic < TOPICS; topic++)
        batch = MAX(batch, engine->events.catalog.topics[topic].floor.batch);
    return !engine_leads(engine) && batch > engine->applier.applied.number;
}

void event_options_choose(struct world *world, struct engine_options *options)
{
    if (world->seed % 4 == 0)
        return;
    options->spill_after_events = 2U << world_below(world, 6);
    options->event_frame_bytes = 400U << world_below(world, 4);
    options->event_file_bytes = 8 * KIB << world_below(world, 3);
}

static bool sees(const struct event_reader *reader, const struct entry *entry)
{
    return !reader->line.request.tenant || entry->owner == reader->line.request.tenant;
}

/* Only the engine knows whether an erasure is ripe, and so whether its own event is blank. */
static bool is_blank(struct world *world, const struct event_ledger *ledger, uint32_t topic,
                     uint64_t number)
{
    const struct entry *entry = entry_of(ledger, topic, number);
    if (is_erased_after(ledger, world, topic, number, entry->user))
        return true;
    const struct erasures *erasures = &topics_of(world)->erasures;
    shm_ref ref = index_find(view_of(world), &erasures->users, bytes_of(entry->user));
    const struct erasure *erasure = view_peek(view_of(world), ref);
    return entry->is_erasure && (!ref || erasure->round + 2 <= erasures->round);
}

/* It is replied as by a server that has no erasure left to hide. */
static void expect_event(struct world *world, const struct event_ledger *ledger, uint32_t topic,
                         uint64_t number, struct reply *reply)
{
    const struct entry *entry = entry_of(ledger, topic, number);
    char event[STREAM_RECORD_MAX];
    memcpy(event, ledger->bytes.data + entry->offset, entry->size);
    if (is_blank(world, ledger, topic, number))
        event[sizeof(int64_t) - 1] |= INT8_MIN;
    struct topics topics = *topics_of(world);
    topics.erasures = (struct erasures){0};
    topics_reply_event(&(struct call){.reply = reply, .view = view_of(world)}, &topics, topic,
                       number, (struct bytes){event, entry->size});
    world_expect(world, ids_of_number(view_of(world), &topics.skips[topic], number) == entry->id,
                 "the events that are read are not those that were made");
}

/* A number that changes with whatever may blank an event. */
static uint64_t erasures_mark(struct world *world, const struct event_ledger *ledger)
{
    uint64_t mark = (uint64_t)topics_of(world)->erasures.round;
    for (uint64_t number = topics_of(world)->streams[TOPIC_BOARD].newest; number > 0; number--)
        mark += entry_of(ledger, TOPIC_BOARD, number)->is_erasure;
    return mark;
}

static void expect_reply(struct world *world, const struct event_ledger *ledger,
                         struct event_reader *reader)
{
    struct reply reply = {&reader->expected, &binary_format};
    buffer_rewind(reply.out, 0);
    reader->erasures_mark = erasures_mark(world, ledger);
    uint64_t count = 0;
    uint64_t newest = topics_of(world)->streams[reader->topic].newest;
    for (uint64_t number = reader->after + 1; number <= newest && count < reader->count; number++) {
        const struct entry *entry = entry_of(ledger, reader->topic, number);
        if (!sees(reader, entry) || entry->size == 0)
            continue;
        expect_event(world, ledger, reader->topic, number, &reply);
        if (count++ == 0 || world_below(world, 4) == 0)
            reader->to_acknowledge = entry->id;
    }
    size_t head = reply.out->size;
    reply_list(&reply, count);
    reply_move_back(&reply, head, 0);
}

static void begin_read(struct world *world, struct event_reader *reader,
                       const struct tenant *tenant)
{
    char text[128];
    uint64_t id =
        ids_of_number(view_of(world), &topics_of(world)->skips[reader->topic], reader->after);
    snprintf(text, sizeof text, "EVENTS.READ %s AFTER %" PRIu64 " COUNT %" PRIu64,
             topic_words[reader->topic], id, reader->count);
    line_parse(&reader->line, &world->table, text);
    reader->line.request.tenant = tenant;
    reader->line.request.wait = &reader->wait;
    reader->wait = (struct wait){.most_ms = UNSET, .takes_slices = true};
    reader->to_acknowledge = 0;
    buffer_rewind(&reader->replied, 0);
}

static void judge_refusal(struct world *world, const struct event_reader *reader,
                          hotshelf_status status)
{
    bool is_gone = reader->after < topics_of(world)->retention[reader->topic].gone;
    bool was_hurt = world->disk.stopped || world->disk.failures > 0 || system_failures() > 0;
    world_expect(world,
                 status != HOTSHELF_GAP || !reader->is_consumer || event_floor_is_ahead(world),
                 "an event was dropped before its consumer had acknowledged it");
    world_expect(world, (status == HOTSHELF_GAP && is_gone) || (status == HOTSHELF_ERR && was_hurt),
                 "a read of events is refused with %s", hotshelf_status_word(status));
}

/* Gathers slices as the server does. Returns whether the read has ended. */
static bool run_read(struct world *world, const struct event_ledger *ledger,
                     struct event_reader *reader)
{
    if (reader->replied.size > 0 && reader->erasures_mark != erasures_mark(world, ledger)) {
        buffer_rewind(&reader->replied, 0); /* its later slices would be blanker than expected */
        reader->wait = (struct wait){.most_ms = UNSET, .takes_slices = true};
    }
    if (reader->replied.size == 0)
        expect_reply(world, ledger, reader);
    reader->wait.wanted = false;
    hotshelf_status status = engine_read(&world->engine, &reader->line.request, true,
                                         &(struct reply){&reader->replied, &binary_format});
    if (status)
        buffer_rewind(&reader->replied, 0);
    world->statistics->event_misses += reader->wait.wanted;
    if (reader->wait.wanted)
        return false;
    if (status) {
        judge_refusal(world, reader, status);
        reader->to_acknowledge = 0;
    }
    world_expect(
        world,
        status || bytes_equal(buffer_from(&reader->replied, 0), buffer_from(&reader->expected, 0)),
        "the events that are read are not those that were made");
    line_free(&reader->line);
    return true;
}

static void write_as(struct world *world, const struct tenant *tenant, uint32_t topic, int64_t id)
{
    char text[128];
    if (id == UNSET)
        snprintf(text, sizeof text, "EVENTS.FORGET %s " CONSUMER, topic_words[topic]);
    else if (topic == TOPIC_CHANGE && !topics_has_mirror(topics_of(world)))
        snprintf(text, sizeof text, "MIRROR.BEGIN " CONSUMER);
    else
        snprintf(text, sizeof text, "EVENTS.ACK %s " CONSUMER " %" PRId64, topic_words[topic], id);
    if (!engine_admits(&world->engine) || world->engine.phase != ENGINE_RUNNING)
        return;
    struct line line;
    line_parse(&line, &world->table, text);
    line.request.tenant = tenant;
    world_call_line(world, &line);
    line_free(&line);
}

/* The readers are a consumer of todos, a tenant's consumer of coupons, and a mirror. */
static void step_consumer(struct world *world, const struct event_ledger *ledger,
                          struct event_reader *reader, uint32_t topic)
{
    const struct tenant *tenant = topic == TOPIC_COUPON ? tenants : NULL;
    const struct topics *topics = topics_of(world);
    int64_t position = consumers_match(view_of(world), topics, topic,
                                       tenant ? tenant->name : NO_TENANT, BYTES(CONSUMER))
                           .position;
    if (reader->line.text) {
        reader->is_consumer &=
            position != UNSET && ids_to_number(view_of(world), &topics->skips[topic],
                                               (uint64_t)position) <= reader->after;
        if (run_read(world, ledger, reader) && reader->to_acknowledge && reader->is_consumer)
            write_as(world, tenant, topic, (int64_t)reader->to_acknowledge);
    } else if (position == UNSET && world_below(world, 60) == 0) {
        write_as(world, tenant, topic, (int64_t)topics_last_id(topics, topic));
    } else if (position != UNSET && world_below(world, 300) == 0) {
        write_as(world, tenant, topic, UNSET);
    } else if (position != UNSET && world_below(world, 30) == 0) {
        reader->topic = topic;
        reader->is_consumer = true;
        reader->after = ids_to_number(view_of(world), &topics->skips[topic], (uint64_t)position);
        reader->count = 1 + world_below(world, 4 * COUNT_MAX);
        begin_read(world, reader, tenant);
    }
}

static void step_browser(struct world *world, const struct event_ledger *ledger,
                         struct event_reader *reader)
{
    if (!reader->line.text) {
        if (world_below(world, 8) > 0)
            return;
        reader->topic = world_below(world, TOPICS);
        uint64_t gone = topics_of(world)->retention[reader->topic].gone;
        uint64_t newest = topics_of(world)->streams[reader->topic].newest;
        reader->after = gone + world_below(world, newest - gone + 1);
        reader->count = 1 + world_below(world, COUNT_MAX);
        bool is_tenant = reader->topic == TOPIC_COUPON && world_below(world, 3) > 0;
        begin_read(world, reader, is_tenant ? &tenants[world_below(world, 2)] : NULL);
    }
    run_read(world, ledger, reader);
}

void event_readers_step(struct world *world, const struct event_ledger *ledger)
{
    step_consumer(world, ledger, &world->event_readers[0], TOPIC_TODO);
    step_consumer(world, ledger, &world->event_readers[1], TOPIC_COUPON);
    step_browser(world, ledger, &world->event_readers[2]);
    /* It is last, as registering makes an event that the ledger has yet to note. */
    step_consumer(world, ledger, &world->event_readers[3], TOPIC_CHANGE);
}

static void verify_counts(struct world *world, const struct event_ledger *ledger,
                          const struct tenant *tenant)
{
    const struct topics *topics = topics_of(world);
    int64_t position =
        consumers_match(view_of(world), topics, TOPIC_COUPON, tenant->name, BYTES(CONSUMER))
            .position;
    int64_t kept = 0;
    int64_t lag = 0;
    for (uint64_t number = topics->retention[TOPIC_COUPON].gone + 1;
         number <= topics->streams[TOPIC_COUPON].newest; number++) {
        const struct entry *entry = entry_of(ledger, TOPIC_COUPON, number);
        kept += entry->owner == tenant;
        lag += entry->owner == tenant && entry->id > (uint64_t)position;
    }
    struct line line;
    struct wait wait;
    hotshelf_status status;
    line_parse(&line, &world->table, "EVENTS.INFO coupon");
    line.request.tenant = tenant;
    line.request.wait = &wait;
    do {
        event_loader_run(&world->engine.events.loader);
        wait = (struct wait){.most_ms = UNSET, .takes_slices = true};
        status = world_call_line(world, &line);
    } while (wait.wanted);
    line_free(&line);
    if (status) {
        judge_refusal(world, &(struct event_reader){0}, status);
        return;
    }
    const hotshelf_value *info = answer_decode(&world->answer);
    world_expect(world,
                 answer_field(info, "kept")->integer == kept &&
                     (position == UNSET ||
                      answer_field(answer_field(info, "lag"), CONSUMER)->integer == lag),
                 "a tenant's events are miscounted");
}

void event_readers_verify(struct world *world, const struct event_ledger *ledger)
{
    for (size_t i = 0; i < COUNT_OF(tenants); i++)
        verify_counts(world, ledger, &tenants[i]);
    for (uint32_t topic = 0; topic < TOPICS; topic++) {
        struct event_reader reader = {
            .topic = topic, .after = topics_of(world)->retention[topic].gone, .count = INT64_MAX};
        begin_read(world, &reader, NULL);
        while (!run_read(world, ledger, &reader))
            event_loader_run(&world->engine.events.loader);
        buffer_free(&reader.expected);
        buffer_free(&reader.replied);
    }
}

void event_readers_forget(struct world *world)
{
    for (size_t i = 0; i < EVENT_READERS; i++) {
        struct event_reader *reader = &world->event_readers[i];
        line_free(&reader->line);
        buffer_free(&reader->expected);
        buffer_free(&reader->replied);
    }
}
