#include "simulation/shards/feed.h"

#include "simulation/shards/run.h"

#define KEYS 6
#define FEED_PARTITIONS 3

struct key {
    char name[8];
    uint16_t slot;
};

static struct key key_at(uint32_t number)
{
    struct key key;
    snprintf(key.name, sizeof key.name, "fed%u", number % KEYS);
    key.slot = hash_slot_of(bytes_of(key.name));
    return key;
}

/* The run that has the slot, or null if the node does not serve it. */
static const hotshelf_value *find_run(struct run *run, struct node *node, uint32_t partition,
                                      uint16_t slot)
{
    const hotshelf_value *runs = run_ask(run, node, "SOURCE.RANGES feed p%u", partition);
    for (size_t i = 0; runs->type == HOTSHELF_LIST && i < runs->list.count; i++) {
        const hotshelf_value *each = &runs->list.items[i];
        if (answer_field(each, "first")->integer <= slot &&
            slot <= answer_field(each, "last")->integer)
            return each;
    }
    return NULL;
}

static void begin(struct run *run, struct exchange *exchange)
{
    uint32_t partition = run_below(run, FEED_PARTITIONS);
    struct key chosen = key_at(run_below(run, KEYS));
    struct node *node = run_owner_of(run, bytes_of(chosen.name));
    const hotshelf_value *found = node->is_up && engine_admits(&node->engine)
                                      ? find_run(run, node, partition, chosen.slot)
                                      : NULL;
    if (!found)
        return;
    int64_t offset = answer_field(found, "offset")->integer;
    struct slot_range slots = {(uint16_t)answer_field(found, "first")->integer,
                               (uint16_t)answer_field(found, "last")->integer};
    if (run_below(run, 4) == 0)
        slots.last = (uint16_t)(chosen.slot + run_below(run, slots.last - chosen.slot + 1U));
    g_autoptr(GString) commands = g_string_new("");
    for (uint32_t number = 0; number < KEYS; number++) {
        struct key key = key_at(number);
        if (slot_range_has(slots, key.slot))
            g_string_append_printf(commands, " %" PRId64 " 4 ZINCRBY %s 1 p%u", offset, key.name,
                                   partition);
    }
    exchange_begin(run, exchange, "SOURCE.APPLY feed p%u %" PRId64 " %" PRId64 " SLOTS %u %u%s",
                   partition, offset, offset + 1, slots.first, slots.last, commands->str);
    exchange->node = node;
    exchange->arrives_ms += run_below(run, 30);
}

void feed_step(struct run *run, struct exchange *exchange)
{
    if (exchange->stage == EXCHANGE_IDLE && run->workload.is_on && run->map->version > 0)
        begin(run, exchange);
    if (exchange_step(run, exchange)) {
        run_trace(run, "%u runs %s: %d", exchange->node->number, exchange->text, exchange->status);
        run->statistics->fed += !exchange->status;
    }
    if (exchange_is_over(exchange))
        exchange_end(exchange);
}

void feed_check(struct run *run)
{
    for (uint32_t i = 0; i < KEYS * FEED_PARTITIONS; i++) {
        struct key key = key_at(i);
        uint32_t partition = i / KEYS;
        struct node *owner = run_owner_of(run, bytes_of(key.name));
        const hotshelf_value *found = find_run(run, owner, partition, key.slot);
        EXPECT(run, found, "slot %u has no offset", key.slot);
        int64_t offset = answer_field(found, "offset")->integer;
        const hotshelf_value *score = run_ask(run, owner, "ZSCORE %s p%u", key.name, partition);
        double applied = score->type == HOTSHELF_REAL ? score->real : 0;
        EXPECT(run, applied == (double)offset,
               "%s has had %g messages of p%u, and its slot is at %" PRId64, key.name, applied,
               partition, offset);
    }
}
