#include "engine/coupon/handlers.h"

static const struct command *const commands[] = {
    &coupon_define,
    &coupon_info,
    &coupon_claim,
    &coupon_wallet,
};

static const struct fact_type *const facts[] = {&coupon_defined, &coupon_claimed};

const struct domain coupon_domain = {COMMANDS("coupon", commands), FACTS(facts), coupon_init,
                                     coupon_check};
