/* The peers' scripts, which the build takes from lua/. */
#pragma once

extern const char claim_lua[], list_lua[], offer_lua[], page_lua[], record_lua[];
