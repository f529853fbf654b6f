# The data and the requests that several suites use.
hotshelf_folder(
    SOURCES carts.c formula_board.c hot_coupon.c leaderboard.c ping.c request_template.c
        store_pages.c todo_lists.c worst_requests.c)
hotshelf_embed(perf_workloads lua/claim.lua lua/list.lua lua/offer.lua lua/page.lua
    lua/price.lua lua/price_grant.lua lua/record.lua)
