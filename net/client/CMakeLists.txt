# The C library.
hotshelf_folder(
    SOURCES attachment.c calls.c follow.c handle.c nodes.c reconcile.c resend.c typed.c
        typed_coupons.c)
