# Coupons: the walks over their data, for checkpoints, the validator, defragmentation and scopes.
hotshelf_folder(
    SOURCES coupon_check.c coupon_checkpoint.c coupon_memory.c referrers.c scope_walk.c)
