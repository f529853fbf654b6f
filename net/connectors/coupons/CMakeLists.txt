# Import and export of coupons, their scopes and their grants.
hotshelf_folder(
    SOURCES coupon_files.c export_coupons.c import_coupons.c import_grants.c import_push.c
        import_scopes.c)
