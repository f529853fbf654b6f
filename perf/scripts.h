/* The peers' scripts, which the build takes from lua/. */
#pragma once

extern const char lua_claim[], lua_list[], lua_offer[], lua_page[];
