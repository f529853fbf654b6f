/* A plain model of one kind of todo, one board and one coupon, which shares no code with them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MODEL_USERS 12
#define MODEL_REFS 6
#define MODEL_MEMBERS 90

struct model {
    uint64_t writes; /* that changed it */
    int64_t time_ms; /* of the last */
    uint32_t definitions;

    struct model_todo {
        enum { ABSENT, OPEN, DONE, EXPIRED } state;
        int64_t version, due_ms;
    } todos[MODEL_USERS][MODEL_REFS];

    struct model_member {
        int64_t score;
        uint64_t since; /* the write that brought it to this score; zero if it is absent */
    } members[MODEL_MEMBERS];

    int64_t stock, issued, used;
    struct model_wallet {
        int64_t grants, used, day, grants_that_day;
    } wallets[MODEL_USERS];
};

struct world;

/* Sends one write, and expects the reply that the model predicts. */
void model_step(struct world *world);

/* Expects the engine's data to be the model's. */
void model_verify(struct world *world);
