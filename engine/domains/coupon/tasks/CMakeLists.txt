# Coupons: background work.
hotshelf_folder(
    SOURCES coupon_end.c wallet_sweep.c)
