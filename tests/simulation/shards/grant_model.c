#include "simulation/shards/grant_model.h"

#include "engine/domains/coupon/model/escrow.h"
#include "simulation/shards/history.h"

#define NAME_SIZE 16

/* The limits that patterns.c never changes. */
static const struct terms {
    const char *name;
    int64_t per_user, per_day;
    bool lasts; /* its grants stay in their wallets */
} all_terms[] = {{"total", 4, UNSET, true}, {"daily", 99, 2, true}, {"brief", 3, UNSET, false}};

/* A coupon that is dropped and defined again is born anew. */
struct offer {
    int64_t born, stock, day_stock;
    /* A shard's clock may still be in a day that had ended for the catalog when it was defined. */
    int64_t defined_day, day_stock_before;
    int64_t paused, resumed;         /* the catalog's last versions that did so */
    int64_t paused_after[NODES_MAX]; /* the version that a shard had when it paused by itself */
};

struct issued {
    const struct terms *terms;
    int64_t born, id, day;
    char user[NAME_SIZE], request[NAME_SIZE], state[NAME_SIZE], order[NAME_SIZE];
};

struct model {
    struct run *run;
    struct offer offers[COUNT_OF(all_terms)];
    GArray *grants; /* of struct issued */

    /* Of the step at hand */
    struct step *step;
    char **words;
    const struct terms *terms;
    struct offer *offer;
};

#define FOR_EACH_GRANT(grant, model)                                                               \
    for (struct issued * (grant) = (struct issued *)(model)->grants->data;                         \
         (grant) < (struct issued *)(model)->grants->data + (model)->grants->len; (grant)++)

static void expect(const struct model *model, bool holds, const char *complaint)
{
    const struct step *step = model->step;
    EXPECT(model->run, holds, "%s: %s, on shard %u at %" PRId64, complaint, step->text, step->node,
           step->time_ms);
}

static struct issued *find(const struct model *model, int64_t id)
{
    FOR_EACH_GRANT (grant, model)
        if (grant->id == id)
            return grant;
    return NULL;
}

struct tally {
    int64_t all, today, by_user, by_user_today;
    const struct issued *same_request;
};

static struct tally count(const struct model *model, const char *user, const char *request)
{
    struct tally tally = {0};
    FOR_EACH_GRANT (grant, model) {
        if (grant->terms != model->terms || grant->born != model->step->born)
            continue;
        bool is_today = grant->day == model->step->time_ms / DAY_MS;
        bool is_users = strcmp(grant->user, user) == 0;
        tally.all++;
        tally.today += is_today;
        tally.by_user += is_users;
        tally.by_user_today += is_users && is_today;
        if (is_users && request[0] && strcmp(grant->request, request) == 0)
            tally.same_request = grant;
    }
    return tally;
}

static void take_grant(struct model *model, const char *user, const char *request, int64_t id)
{
    const struct step *step = model->step;
    const struct offer *offer = model->offer;
    struct tally tally = count(model, user, request);
    if (tally.same_request) {
        expect(model, tally.same_request->id == id, "a repeated claim has got another grant");
        model->run->statistics->repeats++;
        return;
    }
    expect(model, !find(model, id), "a grant's id is given twice");
    expect(model, step->born == offer->born, "a coupon that was dropped is issued");
    expect(model, tally.all < offer->stock, "the stock is exceeded");
    bool is_behind = step->time_ms / DAY_MS < offer->defined_day;
    expect(model, tally.today < (is_behind ? offer->day_stock_before : offer->day_stock),
           "the daily stock is exceeded");
    expect(model,
           tally.by_user < model->terms->per_user && tally.by_user_today < model->terms->per_day,
           "a user's limit is exceeded");
    expect(model,
           (offer->paused <= offer->resumed || step->catalog_heard < offer->paused) &&
               offer->paused_after[step->node] <= offer->resumed,
           "a paused coupon is issued");
    struct issued grant = {model->terms, step->born, id, step->time_ms / DAY_MS, .state = "ready"};
    g_strlcpy(grant.user, user, NAME_SIZE);
    g_strlcpy(grant.request, request, NAME_SIZE);
    g_array_append_val(model->grants, grant);
    model->run->statistics->grants++;
}

/* A shard may not have heard of more stock yet, so it is judged by the stock that it knows. */
static void take_refusal(struct model *model, const char *user, const char *request,
                         hotshelf_status status)
{
    struct tally tally = count(model, user, request);
    struct statistics *statistics = model->run->statistics;
    expect(model, !tally.same_request || status == HOTSHELF_BLOCKED, "a repeated claim is refused");
    if (status == HOTSHELF_SOLD_OUT) {
        expect(model, tally.all >= model->step->stock, "SOLD_OUT is untrue");
        statistics->sold_out++;
    } else if (status == HOTSHELF_DAY_SOLD_OUT) {
        expect(model, tally.today >= model->step->day_stock, "DAY_SOLD_OUT is untrue");
        statistics->day_sold_out++;
    } else if (status == HOTSHELF_USER_LIMIT || status == HOTSHELF_USER_DAY_LIMIT) {
        expect(model,
               status == HOTSHELF_USER_LIMIT ? tally.by_user >= model->terms->per_user
                                             : tally.by_user_today >= model->terms->per_day,
               "a user is refused below the limit");
        statistics->limited++;
    }
}

static void copy_name(char name[NAME_SIZE], const hotshelf_value *value)
{
    bool is_text = value->type == HOTSHELF_BYTES;
    snprintf(name, NAME_SIZE, "%.*s", is_text ? (int)value->bytes.size : 0,
             is_text ? value->bytes.data : "");
}

static void take_claim(struct model *model, const hotshelf_value *reply)
{
    const char *request = model->words[3] ? model->words[4] : "";
    if (model->step->status)
        take_refusal(model, model->words[2], request, model->step->status);
    else
        take_grant(model, model->words[2], request, answer_field(reply, "id")->integer);
}

static void take_gifts(struct model *model, const hotshelf_value *reply)
{
    const char *request = strcmp(model->words[2], "ID") == 0 ? model->words[3] : "";
    for (size_t i = 0; i < reply->list.count; i++) {
        const hotshelf_value *row = &reply->list.items[i];
        char user[NAME_SIZE];
        char word[NAME_SIZE];
        copy_name(user, answer_field(row, "user"));
        copy_name(word, answer_field(row, "status"));
        if (strcmp(word, "ok") == 0)
            take_grant(model, user, request, answer_field(row, "grant")->integer);
        else
            take_refusal(model, user, request, status_of_error(bytes_of(word)));
    }
}

/* HOLD, USE, RELEASE, REFUND and REVOKE, each of one grant. */
static void take_checkout(struct model *model, const hotshelf_value *reply)
{
    struct issued *grant =
        find(model, strtoll(model->words[g_strv_length(model->words) - 1], NULL, 10));
    bool is_known = grant && strcmp(grant->user, model->words[1]) == 0;
    if (!is_known || model->step->status) {
        expect(model,
               is_known == (model->step->status != HOTSHELF_NOT_FOUND) ||
                   model->step->status == HOTSHELF_BLOCKED,
               "a grant is missing, or has come from nowhere");
        return;
    }
    struct issued before = *grant;
    copy_name(grant->state, answer_field(reply->list.items, "state"));
    copy_name(grant->order, answer_field(reply->list.items, "order"));
    bool is_refund =
        strcmp(model->words[0], "COUPON.REFUND") == 0 && strcmp(before.order, model->words[2]) == 0;
    if (strcmp(before.state, "revoked") == 0 || (strcmp(before.state, "used") == 0 && !is_refund))
        expect(model,
               strcmp(before.state, grant->state) == 0 && strcmp(before.order, grant->order) == 0,
               "a grant that was spent has come back");
}

static void take_definition(struct model *model)
{
    const struct step *step = model->step;
    struct offer *offer = model->offer;
    if (step->born != offer->born)
        *offer = (struct offer){step->born};
    if (offer->defined_day == 0 || step->day_stock == UNSET)
        offer->day_stock_before = step->day_stock;
    else if (offer->defined_day < step->time_ms / DAY_MS)
        offer->day_stock_before = offer->day_stock;
    offer->defined_day = step->time_ms / DAY_MS;
    offer->stock = step->stock;
    offer->day_stock = step->day_stock;
    expect(model, count(model, "", "").all <= offer->stock,
           "the stock is set below what is issued");
}

/* A shard's own pause is one more than its version, so that zero is none. */
static void take_pause(struct model *model)
{
    const struct step *step = model->step;
    if (step->node == CATALOG) {
        model->offer->paused = step->catalog_version;
    } else if (step->born == model->offer->born) {
        model->offer->paused_after[step->node] = step->catalog_version + 1;
        model->run->statistics->own_pauses++;
    }
}

static void take_step(struct model *model)
{
    const char *verb = model->words[0] + strlen("COUPON.");
    const hotshelf_value *reply = answer_decode(&model->step->answer);
    model->terms = NULL;
    for (size_t i = 0; i < COUNT_OF(all_terms); i++) {
        if (strcmp(all_terms[i].name, model->words[1]) == 0) {
            model->terms = &all_terms[i];
            model->offer = &model->offers[i];
        }
    }
    if (!model->terms)
        take_checkout(model, reply);
    else if (strcmp(verb, "CLAIM") == 0)
        take_claim(model, reply);
    else if (model->step->status)
        return;
    else if (strcmp(verb, "GIVE") == 0)
        take_gifts(model, reply);
    else if (strcmp(verb, "PAUSE") == 0)
        take_pause(model);
    else if (strcmp(verb, "RESUME") == 0)
        model->offer->resumed = model->step->catalog_version;
    else if (strcmp(verb, "DROP") == 0)
        model->offer->born = -1;
    else
        take_definition(model);
}

static void check_wallet(const struct model *model, const char *user)
{
    struct run *run = model->run;
    const hotshelf_value *wallet =
        run_ask(run, run_owner_of(run, bytes_of(user)), "COUPON.WALLET %s STATE all", user);
    size_t place = 0;
    FOR_EACH_GRANT (grant, model) {
        if (strcmp(grant->user, user) != 0)
            continue;
        EXPECT(run,
               place < wallet->list.count &&
                   answer_field(&wallet->list.items[place], "id")->integer == grant->id,
               "grant %" PRId64 " is missing from its place in %s's wallet", grant->id, user);
        const hotshelf_value *state = answer_field(&wallet->list.items[place++], "state");
        EXPECT(run,
               answer_is(state, grant->state) ||
                   (answer_is(state, "ready") && strcmp(grant->state, "held") == 0),
               "grant %" PRId64 " is not %s", grant->id, grant->state);
    }
    EXPECT(run, place == wallet->list.count, "%s's wallet has a grant too many", user);
}

/* COUPON.DROP goes by this count, which no reply has. */
static void check_count_in_wallets(struct run *run, const char *name, int64_t expected)
{
    struct state *state = &run->nodes[CATALOG].engine.writer.state;
    shm_ref ref = coupon_find(&state->heap.latest, state->root, bytes_of(name));
    int64_t count = coupon_count_in_wallets(&state->heap, heap_peek(&state->heap, ref));
    EXPECT(run, count == expected,
           "the catalog counts %" PRId64 " grants of %s in wallets, and not %" PRId64, count, name,
           expected);
}

static void check_totals(const struct model *model, size_t number)
{
    struct run *run = model->run;
    const struct terms *terms = &all_terms[number];
    int64_t issued = 0;
    int64_t used = 0;
    int64_t erased = 0;
    FOR_EACH_GRANT (grant, model) {
        bool counts = grant->terms == terms && grant->born == model->offers[number].born;
        issued += counts;
        erased += counts && g_str_has_prefix(grant->user, "gone") &&
                  strtoul(grant->user + strlen("gone"), NULL, 10) < run->workload.erased;
        used += counts && strcmp(grant->state, "used") == 0;
    }
    const hotshelf_value *info = run_ask(run, &run->nodes[CATALOG], "COUPON.INFO %s", terms->name);
    EXPECT(run,
           info->type == HOTSHELF_ERROR
               ? model->offers[number].born == -1
               : answer_field(info, "issued")->integer == issued &&
                     (!terms->lasts || answer_field(info, "used")->integer == used),
           "the totals of %s are not %" PRId64 " issued and %" PRId64 " used: %s", terms->name,
           issued, used, history_describe(info, NULL));
    if (terms->lasts)
        check_count_in_wallets(run, terms->name, issued - erased);
}

void grant_model_check(struct run *run)
{
    struct model model = {run,
                          .grants = g_array_sized_new(false, false, sizeof(struct issued), 64)};
    for (size_t i = 0; i < run->history->len; i++) {
        model.step = history_at(run, i);
        if (model.step->judge != BY_MODEL)
            continue;
        model.words = g_strsplit(model.step->text, " ", 0);
        take_step(&model);
        g_strfreev(model.words);
    }
    for (uint32_t user = 0; user < LASTING_USERS; user++)
        check_wallet(&model, (const char[]){'u', (char)('0' + user), 0});
    for (size_t i = 0; i < COUNT_OF(all_terms); i++)
        check_totals(&model, i);
    g_array_unref(model.grants);
}
