# Coupons: parameters and handlers.
hotshelf_folder(
    SOURCES checkout.c claim.c coupon_define.c coupon_domain.c coupon_handlers.c coupon_info.c
        manage.c page.c quote.c scope_commands.c wallet.c
    INTERFACE coupon_commands.h)
