#include "simulation/world.h"

#define PER_USER 14
#define PER_DAY 2

static const char *const definitions[] = {
    "TODO.DEFINE task KEEP 36500d",
    "BOARD.DEFINE riders SCALE 0",
    "COUPON.DEFINE lunch STOCK 5 AMOUNT 100 PERUSER 14 PERDAY 2 KEEP 36500d",
};

static const char *const state_words[] = {"", "open", "done", "expired"};

static int64_t now_of(const struct world *world)
{
    return engine_now_ms(&world->engine);
}

static void count_write(struct world *world)
{
    world->model.writes++;
    world->model.time_ms = now_of(world);
}

/* Whether the command went through. world_call() has already judged an OOM. */
static bool expect_status(struct world *world, hotshelf_status status, hotshelf_status wanted)
{
    world_expect(world, status == wanted || status == HOTSHELF_OOM,
                 "the model has '%s', and the engine '%s'", hotshelf_status_word(wanted),
                 hotshelf_status_word(status));
    return status == HOTSHELF_OK;
}

static struct model_todo todo_by_now(const struct world *world, struct model_todo todo)
{
    if (todo.state == OPEN && todo.due_ms <= now_of(world))
        return (struct model_todo){EXPIRED, todo.version + 1, todo.due_ms};
    return todo;
}

static void expect_todo(struct world *world, struct model_todo todo)
{
    const hotshelf_value *reply = answer_decode(&world->answer);
    world_expect(world,
                 answer_is(answer_field(reply, "state"), state_words[todo.state]) &&
                     answer_field(reply, "version")->integer == todo.version &&
                     answer_field(reply, "due")->integer == todo.due_ms,
                 "a todo is not as the model has it");
}

static void change_todo(struct world *world)
{
    uint32_t user = world_below(world, MODEL_USERS);
    uint32_t ref = world_below(world, MODEL_REFS);
    struct model_todo *stored = &world->model.todos[user][ref];
    struct model_todo before = todo_by_now(world, *stored);
    struct model_todo after = before;
    hotshelf_status status;
    hotshelf_status wanted = HOTSHELF_OK;
    if (world_below(world, 2)) {
        int64_t due_ms = now_of(world) + 1 + world_below(world, 1000U << world_below(world, 18));
        status =
            world_call(world, "TODO.ADD u%u task r%u DUE %" PRId64 " REOPEN", user, ref, due_ms);
        if (before.state != OPEN)
            after = (struct model_todo){OPEN, before.version + 1, due_ms};
    } else {
        status = world_call(world, "TODO.DONE u%u task r%u", user, ref);
        if (before.state == OPEN)
            after = (struct model_todo){DONE, before.version + 1, before.due_ms};
        else if (before.state != DONE)
            wanted = before.state == ABSENT ? HOTSHELF_NOT_FOUND : HOTSHELF_CONFLICT;
    }
    if (!expect_status(world, status, wanted))
        return;
    expect_todo(world, after);
    if (after.version != before.version) {
        *stored = after;
        count_write(world);
    }
}

static void change_member(struct world *world)
{
    uint32_t number = world_below(world, MODEL_MEMBERS);
    struct model_member *member = &world->model.members[number];
    if (world_below(world, 8) == 0) {
        if (!expect_status(world, world_call(world, "BOARD.REMOVE riders m%u", number),
                           HOTSHELF_OK))
            return;
        world_expect(world, answer_decode(&world->answer)->integer == (member->since > 0),
                     "a removal is not as the model has it");
        if (member->since > 0)
            count_write(world);
        *member = (struct model_member){0};
        return;
    }
    uint32_t points = 1 + world_below(world, 3);
    if (!expect_status(
            world, world_call(world, "BOARD.RECORD riders m%u METRICS score %u", number, points),
            HOTSHELF_OK))
        return;
    count_write(world);
    *member = (struct model_member){member->score + points, world->model.writes};
    world_expect(world, answer_decode(&world->answer)->decimal.units == member->score,
                 "a score is not as the model has it");
}

static void claim(struct world *world)
{
    struct model *model = &world->model;
    uint32_t user = world_below(world, MODEL_USERS);
    struct model_wallet *wallet = &model->wallets[user];
    int64_t day = now_of(world) / DAY_MS;
    int64_t that_day = wallet->day == day ? wallet->grants_that_day : 0;
    world_expect(world, day >= wallet->day, "a day has come again");
    hotshelf_status wanted = wallet->grants == PER_USER      ? HOTSHELF_USER_LIMIT
                             : that_day == PER_DAY           ? HOTSHELF_USER_DAY_LIMIT
                             : model->issued == model->stock ? HOTSHELF_SOLD_OUT
                                                             : HOTSHELF_OK;
    if (!expect_status(world, world_call(world, "COUPON.CLAIM lunch u%u", user), wanted))
        return;
    *wallet = (struct model_wallet){wallet->grants + 1, wallet->used, day, that_day + 1};
    model->issued++;
    count_write(world);
}

/* Reads the user's ready grants. */
static const hotshelf_value *expect_ready(struct world *world, uint32_t user)
{
    const struct model_wallet *wallet = &world->model.wallets[user];
    expect_status(world, world_call(world, "COUPON.WALLET u%u", user), HOTSHELF_OK);
    const hotshelf_value *ready = answer_decode(&world->answer);
    world_expect(world, (int64_t)ready->list.count == wallet->grants - wallet->used,
                 "a wallet is not as the model has it");
    return ready;
}

static void use_or_restock(struct world *world)
{
    struct model *model = &world->model;
    uint32_t user = world_below(world, MODEL_USERS);
    const hotshelf_value *ready = expect_ready(world, user);
    bool uses = ready->list.count > 0 && world_below(world, 2);
    hotshelf_status status =
        uses ? world_call(world, "COUPON.USE u%u order GRANTS %" PRId64, user,
                          answer_field(ready->list.items, "id")->integer)
             : world_call(world, "COUPON.STOCK lunch %" PRId64, model->issued + 2);
    if (!expect_status(world, status, HOTSHELF_OK))
        return;
    model->wallets[user].used += uses;
    model->used += uses;
    model->stock = uses ? model->stock : model->issued + 2;
    count_write(world);
}

void model_step(struct world *world)
{
    static void (*const steps[])(struct world * world) = {
        change_todo, change_todo, change_member, change_member, claim, claim, use_or_restock};
    struct model *model = &world->model;
    if (model->definitions == COUNT_OF(definitions)) {
        steps[world_below(world, COUNT_OF(steps))](world);
    } else if (expect_status(world, world_call(world, "%s", definitions[model->definitions]),
                             HOTSHELF_OK)) {
        model->definitions++;
        model->stock = 5;
        count_write(world);
    }
}

static void verify_board(struct world *world)
{
    const struct model_member *members = world->model.members;
    expect_status(world, world_call(world, "BOARD.TOP riders %d", MODEL_MEMBERS + 1), HOTSHELF_OK);
    const hotshelf_value *rows = answer_decode(&world->answer);
    size_t count = 0;
    for (size_t i = 0; i < MODEL_MEMBERS; i++) {
        if (members[i].since == 0)
            continue;
        size_t ahead = 0;
        for (const struct model_member *other = members; other < members + MODEL_MEMBERS; other++)
            ahead += other->score > members[i].score ||
                     (other->score == members[i].score && other->since < members[i].since);
        char name[8];
        snprintf(name, sizeof name, "m%zu", i);
        const hotshelf_value *row =
            ahead < rows->list.count ? rows->list.items[ahead].list.items : NULL;
        world_expect(world,
                     row && answer_is(&row[1], name) && row[2].decimal.units == members[i].score,
                     "member %s is not where the model has it", name);
        count++;
    }
    world_expect(world, count == rows->list.count, "the board has a member that the model has not");
}

void model_verify(struct world *world)
{
    const struct model *model = &world->model;
    world_expect(world, now_of(world) >= model->time_ms, "the time has run backwards");
    if (model->definitions < COUNT_OF(definitions))
        return;
    for (uint32_t user = 0; user < MODEL_USERS; user++) {
        expect_ready(world, user);
        for (uint32_t ref = 0; ref < MODEL_REFS; ref++) {
            struct model_todo todo = todo_by_now(world, model->todos[user][ref]);
            if (expect_status(world, world_call(world, "TODO.GET u%u task r%u", user, ref),
                              todo.state == ABSENT ? HOTSHELF_NOT_FOUND : HOTSHELF_OK))
                expect_todo(world, todo);
        }
    }
    verify_board(world);
    expect_status(world, world_call(world, "COUPON.INFO lunch"), HOTSHELF_OK);
    const hotshelf_value *info = answer_decode(&world->answer);
    world_expect(world,
                 answer_field(info, "stock")->integer == model->stock &&
                     answer_field(info, "issued")->integer == model->issued &&
                     answer_field(info, "used")->integer == model->used,
                 "the coupon's counts are not the model's");
}
