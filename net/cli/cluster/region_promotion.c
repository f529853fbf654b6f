#include "net/cli/cluster/region_promotion.h"

#include "engine/domains/shard/shard_commands.h"
#include "net/cli/cluster/region_survey.h"
#include "net/toolkit/decoded.h"
#include "net/toolkit/errors.h"

#include <glib.h>
#include <poll.h>
#include <stdio.h>

#define POLL_MS 20

static int call(const struct region_shard *shard, const char *name, const hotshelf_value *args,
                size_t count, const hotshelf_value **reply)
{
    return hotshelf_call(shard->handle, name, args, count, reply)
               ? cli_error(CLI_FAILED, "shard %s: %s", shard->name, hotshelf_message(shard->handle))
               : CLI_OK;
}

static int ask_all(struct region_survey *survey, const char *word)
{
    int status = CLI_OK;
    for (size_t place = 0; place < survey->count && !status; place++)
        status = region_survey_ask(survey, place, word);
    return status;
}

static bool has_lost_slots(const struct promotion_plan *plan)
{
    return memchr(plan->fates, SLOT_LOST, sizeof plan->fates) != NULL;
}

/* A copy that is being fed may change between the plan and its promotion. */
static int check_obstacles(const struct region_survey *survey, const struct promotion_plan *plan,
                           struct promotion_consent consent)
{
    for (size_t place = 0; place < survey->count; place++)
        if (survey->shards[place].is_linked)
            return cli_error(CLI_FAILED,
                             "shard %s is still being fed, so its old leader is alive; "
                             "stop the old cluster first",
                             survey->shards[place].name);
    if (has_lost_slots(plan) && !consent.loses_slots)
        return cli_error(CLI_FAILED,
                         "some slots are whole on no shard, as a move's source had begun to delete "
                         "them before its target's copy had them; let that copy catch up, promote "
                         "another region, or give --lose-slots to go on without their keys");
    return CLI_OK;
}

/* A user who has come from another shard must get later ids and times than they have already. */
static int give_slots(struct region_survey *survey, const struct promotion_plan *plan)
{
    struct region_shard most = {0};
    for (const struct region_shard *at = survey->shards; at < survey->shards + survey->count;
         at++) {
        most.last_grant = MAX(most.last_grant, at->last_grant);
        most.last_ticket = MAX(most.last_ticket, at->last_ticket);
        most.catalog_version = MAX(most.catalog_version, at->catalog_version);
        most.time_ms = MAX(most.time_ms, at->time_ms);
    }
    int status = CLI_OK;
    for (size_t place = 0; place < survey->count && !status; place++) {
        struct slot_set slots = {0};
        for (uint16_t slot = 0; slot < HASH_SLOTS; slot++)
            slot_set_put(&slots, (struct slot_range){slot, slot}, plan->owners[slot] == place);
        const hotshelf_value args[] = {
            hotshelf_arg((hotshelf_bytes){(const char *)&slots, sizeof slots}),
            hotshelf_arg_integer(most.last_grant), hotshelf_arg_integer(most.last_ticket),
            hotshelf_arg_integer(most.catalog_version + 1), hotshelf_arg_integer(most.time_ms)};
        status = call(&survey->shards[place], "SHARD.SETTLE", args, COUNT_OF(args),
                      &(const hotshelf_value *){NULL});
    }
    for (size_t place = 0; place < survey->count && !status; place++)
        while (!(status = region_survey_ask(survey, place, NULL)) &&
               survey->copies[place].move.stage != MOVE_NONE)
            poll(NULL, 0, POLL_MS);
    return status;
}

/* Lost slots are given out only once no shard has a part of their keys. */
static int settle_slots(struct region_survey *survey, struct promotion_plan *plan)
{
    int status = give_slots(survey, plan);
    if (status || !has_lost_slots(plan))
        return status;
    for (size_t slot = 0; slot < HASH_SLOTS; slot++)
        if (plan->fates[slot] == SLOT_LOST)
            plan->owners[slot] = (uint8_t)survey->catalog;
    return give_slots(survey, plan);
}

/* As a courier would. FAILED makes it begin at once, after the last report that was answered. */
static int carry_reports(struct region_survey *survey, size_t place, bool recounts)
{
    const struct region_shard *shard = &survey->shards[place];
    hotshelf_value args[] = {typed_word("report"), typed_word("FAILED"), typed_word("promotion"),
                             typed_word("RECOUNT")};
    g_autoptr(GBytes) answer = NULL;
    int status;
    do {
        const hotshelf_value *reply;
        if ((status = call(shard, "SHARD.NEXT", args, COUNT_OF(args) - !recounts, &reply)))
            return status;
        hotshelf_items next = typed_list(reply);
        if (next.count != NEXT_MESSAGE_ITEMS)
            return cli_error(CLI_FAILED, "shard %s has made no report", shard->name);
        struct bytes text = decoded_bytes(&next.items[NEXT_MESSAGE]);
        g_autoptr(GBytes) report =
            g_bytes_new(text.data, text.size); /* the handle may be the same */
        hotshelf_value message =
            hotshelf_arg((hotshelf_bytes){g_bytes_get_data(report, NULL), text.size});
        if ((status = call(&survey->shards[survey->catalog], "SHARD.DELIVER", &message, 1, &reply)))
            return status;
        text = decoded_bytes(reply);
        g_clear_pointer(&answer, g_bytes_unref);
        answer = g_bytes_new(text.data, text.size);
        args[1] = typed_word("ANSWER");
        args[2] = hotshelf_arg((hotshelf_bytes){g_bytes_get_data(answer, NULL), text.size});
    } while (!(status = region_survey_ask(survey, place, NULL)) && shard->must_report);
    return status;
}

static int settle(struct region_survey *survey, struct promotion_plan *plan,
                  struct promotion_consent consent)
{
    int status = ask_all(survey, "CONFIRM");
    if (status)
        return status;
    promotion_plan_make(plan, survey->copies, survey->count); /* now that no copy can change */
    if ((status = check_obstacles(survey, plan, consent)) || (status = settle_slots(survey, plan)))
        return status;
    for (size_t place = 0; place < survey->count && !status; place++)
        status = carry_reports(survey, place, false);
    /* Only once it has all shards' claims can the catalog tell that there are more grants. */
    for (size_t place = 0; place < survey->count && !status; place++)
        status = carry_reports(survey, place, true);
    return status;
}

static bool has_promoted_all(const struct region_survey *survey)
{
    uint32_t slots = 0;
    for (size_t place = 0; place < survey->count; place++)
        if (survey->shards[place].is_promoted)
            slots += slot_set_count(&survey->copies[place].slots, ALL_SLOTS);
    return slots == HASH_SLOTS && survey->catalog != NO_SHARD &&
           survey->shards[survey->catalog].is_promoted;
}

/* Once a node has founded the new cluster, the region has no map by which to find the others. */
static int finish(struct region_survey *survey)
{
    for (size_t place = 0; place < survey->count; place++)
        if (!survey->shards[place].is_promoted)
            cli_error(CLI_OK, "shard %s at %s is left a remote follower",
                      survey->shards[place].name,
                      address_text(&survey->shards[place].address).text);
        else if (region_survey_ask(survey, place, "SETTLED"))
            return CLI_FAILED;
    if (!has_promoted_all(survey))
        return cli_error(CLI_FAILED,
                         "a promoted node does not answer; unless it leads the new cluster "
                         "already, start it with --remote as before, and run this again");
    puts("the region is promoted, and its coupons are paused. Restart these nodes without --remote "
         "and --follow:");
    for (const struct region_shard *at = survey->shards; at < survey->shards + survey->count; at++)
        if (at->is_promoted)
            printf("  %s  %s\n", address_text(&at->address).text, at->name);
    puts("then give each a follower on an empty directory, and reconcile each coupon's stock");
    return CLI_OK;
}

static int promote(struct region_survey *survey, struct promotion_consent consent)
{
    if (region_survey_is_settled(survey) && consent.is_confirmed)
        return finish(survey);
    if (region_survey_is_settled(survey)) {
        puts("the shards agree already; --confirm finishes the promotion");
        return CLI_OK;
    }
    struct promotion_plan plan;
    promotion_plan_make(&plan, survey->copies, survey->count);
    region_survey_print(survey, &plan);
    int status = check_obstacles(survey, &plan, consent);
    if (!status && !consent.is_confirmed)
        puts("nothing has changed; --confirm promotes the region");
    if (status || !consent.is_confirmed)
        return status;
    if ((status = settle(survey, &plan, consent)) || (status = finish(survey)))
        cli_error(CLI_OK, "the promotion is not finished; it is safe to run this again");
    return status;
}

int region_promote(struct router *router, struct promotion_consent consent)
{
    if (!router->map.is_remote)
        return cli_error(CLI_FAILED, "that node is not a remote follower");
    g_autofree struct region_survey *survey = g_new0(struct region_survey, 1);
    int status = region_survey_open(survey, router);
    if (status == CLI_OK)
        status = promote(survey, consent);
    region_survey_close(survey);
    return status;
}
