# Coupons in a sharded cluster: copying definitions, lending stock, and moving wallets.
hotshelf_folder(
    SOURCES borrowing.c coupon_news.c coupon_sharded.c ledger.c lending.c scope_news.c wallet_move.c)
