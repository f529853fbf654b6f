#include "net/cli/cluster/region_survey.h"

#include "net/toolkit/decoded.h"
#include "net/toolkit/errors.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define WAY_OUT "start its remote follower, if need be on a backup of that shard"

static int ask(struct region_shard *shard, struct shard_copy *copy, const char *word)
{
    const hotshelf_value *reply;
    hotshelf_value arg = typed_word(word ? word : "");
    int result = hotshelf_call(shard->handle, "REGION.PROMOTE", &arg, word != NULL, &reply);
    if (result)
        return result;
    const hotshelf_value *own = hotshelf_field(reply, "shard");
    struct bytes slots = decoded_text(own, "slots");
    if (slots.size != sizeof copy->slots)
        return fail(&shard->handle->failure, -EPROTO, "it has no shard's data");
    shard->is_promoted = decoded_integer(reply, "promoted") == 1;
    shard->is_linked = decoded_integer(reply, "linked") == 1 && !shard->is_promoted;
    shard->complete_until_ms = decoded_integer(reply, "complete_until");
    shard->last_batch = decoded_integer(reply, "last_batch");
    shard->coupons_at_risk = decoded_integer(reply, "coupons_at_risk");
    shard->stock_at_risk = decoded_integer(reply, "stock_at_risk");
    shard->is_settled = decoded_integer(own, "settled") == 1;
    shard->must_report = decoded_integer(own, "must_report") == 1;
    shard->number = decoded_integer(own, "number");
    shard->catalog_number = decoded_integer(own, "catalog");
    shard->catalog_version = decoded_integer(own, "catalog_version");
    shard->borrowers = decoded_integer(own, "borrowers");
    shard->last_grant = decoded_integer(own, "last_grant");
    shard->last_ticket = decoded_integer(own, "last_ticket");
    shard->time_ms = decoded_integer(own, "time");
    *copy = (struct shard_copy){
        decoded_integer(own, "map_version"),
        {decoded_integer(own, "move_id"), decoded_integer(own, "move_stage"),
         .first = decoded_integer(own, "move_first"), .last = decoded_integer(own, "move_last")}};
    bytes_copy(&copy->slots, slots);
    return 0;
}

static int explain(int status, const struct region_shard *shard)
{
    return cli_error(status, "shard %s at %s: %s", shard->name, address_text(&shard->address).text,
                     hotshelf_message(shard->handle));
}

int region_survey_ask(struct region_survey *survey, size_t place, const char *word)
{
    struct region_shard *shard = &survey->shards[place];
    return ask(shard, &survey->copies[place], word) ? explain(CLI_FAILED, shard) : CLI_OK;
}

/* Takes the node that is promoted already, or else the one that has most. */
static int add_best_node(struct region_survey *survey, const struct router *router,
                         const struct mapped_shard *mapped)
{
    struct region_shard *best = &survey->shards[survey->count];
    bool has_two_promoted = false;
    for (size_t i = 0; i < shard_node_count(mapped); i++) {
        struct region_shard node = {mapped->name, *shard_node(mapped, i)};
        struct shard_copy copy;
        if (handle_create_like(&node.handle, router->handle, node.address.host,
                               node.address.port) ||
            ask(&node, &copy, NULL)) {
            explain(CLI_OK, &node);
            hotshelf_close(node.handle);
            continue;
        }
        has_two_promoted |= best->is_promoted && node.is_promoted;
        bool is_better =
            !best->handle ||
            (!best->is_promoted && (node.is_promoted || node.last_batch > best->last_batch));
        hotshelf_close(is_better ? best->handle : node.handle);
        if (is_better) {
            *best = node;
            survey->copies[survey->count] = copy;
        }
    }
    survey->count += best->handle != NULL;
    return has_two_promoted ? cli_error(CLI_FAILED,
                                        "two nodes of shard %s have been promoted; stop one, and "
                                        "empty its directory",
                                        mapped->name)
                            : CLI_OK;
}

/* The catalog waits for each shard that it has lent stock to, so all of them are needed. */
static int check_whole(struct region_survey *survey, const struct slot_map *map)
{
    uint64_t present = 0;
    survey->catalog = NO_SHARD;
    for (size_t place = 0; place < survey->count; place++) {
        const struct region_shard *shard = &survey->shards[place];
        present |= UINT64_C(1) << shard->number % SHARDS_MAX;
        if (shard->number == shard->catalog_number)
            survey->catalog = place;
    }
    if (region_survey_is_settled(survey))
        return CLI_OK;
    for (const struct mapped_shard *shard = map->shards; shard < map->shards + map->count; shard++)
        if (shard->slot_count > 0 && !(present >> shard->number % SHARDS_MAX & 1))
            return cli_error(CLI_FAILED, "no node of shard %s answers; " WAY_OUT, shard->name);
    if (survey->catalog == NO_SHARD)
        return cli_error(CLI_FAILED, "this region has no node of the catalog's shard; " WAY_OUT);
    uint64_t missing = (uint64_t)survey->shards[survey->catalog].borrowers & ~present;
    return missing ? cli_error(CLI_FAILED, "this region has no node of shard number %d; " WAY_OUT,
                               __builtin_ctzll(missing))
                   : CLI_OK;
}

int region_survey_open(struct region_survey *survey, struct router *router)
{
    int status = CLI_OK;
    for (size_t place = 0; place < router->map.count && !status; place++)
        status = add_best_node(survey, router, &router->map.shards[place]);
    return status ? status : check_whole(survey, &router->map);
}

void region_survey_close(struct region_survey *survey)
{
    for (size_t place = 0; place < survey->count; place++)
        hotshelf_close(survey->shards[place].handle);
}

bool region_survey_is_settled(const struct region_survey *survey)
{
    for (size_t place = 0; place < survey->count; place++)
        if (survey->shards[place].is_settled)
            return true;
    return false;
}

static void print_shard(const struct region_shard *shard, const struct region_shard *catalog)
{
    printf("shard %s at %s ", shard->name, address_text(&shard->address).text);
    if (shard->complete_until_ms == HOTSHELF_NO_TIME)
        puts("has not caught up since it started, so it may lack any write");
    else
        printf("may lack writes from %s on\n", decoded_time(shard->complete_until_ms).text);
    if (!catalog->is_promoted && shard->catalog_version > catalog->catalog_version)
        printf(
            "shard %s has changes of the catalog that shard %s lacks; make them again afterwards\n",
            shard->name, catalog->name);
}

void region_survey_print(const struct region_survey *survey, const struct promotion_plan *plan)
{
    static const char *const fates[] = {
        [SLOT_DOUBLED] = "are on several shards, and stay with the one that got them last",
        [SLOT_RETURNED] = "had not arrived, and go back to their source",
        [SLOT_ARRIVED] = "had been copied whole, and go to their target",
        [SLOT_LOST] = "are whole on no shard, so all their keys are lost",
    };
    const struct region_shard *catalog = &survey->shards[survey->catalog];
    for (size_t place = 0; place < survey->count; place++)
        print_shard(&survey->shards[place], catalog);
    for (uint32_t first = 0; first < HASH_SLOTS;) {
        struct slot_range run = promotion_plan_run(plan, (uint16_t)first);
        uint8_t owner = plan->owners[first];
        if (plan->fates[first] != SLOT_AGREED)
            printf("slots %u-%u %s%s%s\n", run.first, run.last, fates[plan->fates[first]],
                   owner == NO_SHARD ? "" : ", ",
                   owner == NO_SHARD ? "" : survey->shards[owner].name);
        first = run.last + 1U;
    }
    if (!catalog->is_promoted)
        printf("coupons to be paused: %" PRId64 ", with up to %" PRId64 " left in all\n",
               catalog->coupons_at_risk, catalog->stock_at_risk);
    fflush(stdout);
}
