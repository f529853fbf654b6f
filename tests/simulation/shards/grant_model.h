/*
 * A plain model of the cluster's coupons. It goes through the history, in which no claim may be
 * beyond a limit, and no refusal for a limit untrue. Then it compares the wallets and the totals.
 */
#pragma once

#include "simulation/shards/run.h"

void grant_model_check(struct run *run);
