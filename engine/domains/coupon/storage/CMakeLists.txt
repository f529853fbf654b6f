# Coupons: the walks over all of their data, for checkpoints, the validator and defragmentation.
hotshelf_folder(
    SOURCES coupon_check.c coupon_checkpoint.c coupon_memory.c referrers.c)
