# Coupons: data in the segment, facts, and checkpoint records.
hotshelf_folder(
    SOURCES claim_limits.c coupon.c coupon_check.c coupon_checkpoint.c coupon_facts.c
        coupon_reply.c coupon_summary.c coupon_constants.c coverage.c grant.c grant_facts.c
        grant_reply.c long_wallets.c offers.c scope_facts.c wallet_facts.c wallet_index.c
        coupon_memory.c referrers.c
    INTERFACE coupon_constants.h)
