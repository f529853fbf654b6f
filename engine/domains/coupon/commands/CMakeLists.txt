# Coupons: parameters and handlers.
hotshelf_folder(
    SOURCES block.c cart.c checkout.c claim.c coupon_define.c coupon_domain.c coupon_export.c
        coupon_handlers.c coupon_info.c manage.c page.c price.c put.c put_count.c quote.c
        scope_commands.c scope_of.c stacking.c wallet.c
    INTERFACE coupon_commands.h)
