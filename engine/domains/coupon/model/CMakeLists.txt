# Coupons: data in the segment, and the facts that change it.
hotshelf_folder(
    SOURCES blocks.c claim_limits.c coupon.c coupon_facts.c coupon_reply.c coupon_rows.c
        coupon_summary.c coupon_constants.c coverage.c escrow.c expiry_changes.c grant.c grant_facts.c
        grant_reply.c long_wallets.c put_facts.c scope_facts.c wallet_facts.c wallet_index.c
    INTERFACE coupon_constants.h)
