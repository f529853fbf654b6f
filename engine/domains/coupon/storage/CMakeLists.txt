# Coupons: the walks over their data, for checkpoints, checks, defragmentation, scopes and pages.
hotshelf_folder(
    SOURCES coupon_check.c coupon_checkpoint.c coupon_memory.c offers.c referrers.c scope_walk.c)
