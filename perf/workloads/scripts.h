/* The peers' scripts, which the build takes from lua/. */
#pragma once

extern const char claim_lua[], list_lua[], offer_lua[], page_lua[], price_lua[], price_grant_lua[],
    record_lua[];
