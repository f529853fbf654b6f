# Coupons: background work.
hotshelf_folder(
    SOURCES coupon_end.c coupon_retirement.c scope_builder.c wallet_sweep.c)
