# Coupons: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES claim_limits.c coupon.c coupon_check.c coupon_checkpoint.c coupon_facts.c
        coupon_record.c coupon_summary.c coupon_terms.c coverage.c grant.c grant_facts.c
        grant_record.c offers.c scope_facts.c wallet_facts.c
    INTERFACE coupon_terms.h)
