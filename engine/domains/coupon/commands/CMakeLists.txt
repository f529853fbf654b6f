# Coupons: parameters and handlers.
hotshelf_folder(
    SOURCES checkout.c claim.c coupon_define.c coupon_handlers.c coupon_info.c manage.c page.c
        publish.c quote.c wallet.c
    INTERFACE coupon_commands.h)
