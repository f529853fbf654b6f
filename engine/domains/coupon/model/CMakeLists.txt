# Coupons: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES coupon.c coupon_check.c coupon_checkpoint.c coupon_summary.c grant.c limits.c offers.c
        reach.c scope.c
    INTERFACE coupon_terms.h)
