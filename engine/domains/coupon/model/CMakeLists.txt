# Coupons: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES claim_limits.c coupon_check.c coupon_checkpoint.c coupon_facts.c coupon_summary.c
        coverage.c grant_facts.c offers.c scope_facts.c
    INTERFACE coupon_terms.h)
