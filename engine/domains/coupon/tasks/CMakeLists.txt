# Coupons: background work.
hotshelf_folder(
    SOURCES block_expiry.c coupon_end.c coupon_private.c open_stock.c
        coupon_retirement.c scope_builder.c wallet_sweep.c)
