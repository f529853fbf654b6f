target_sources(hotshelf_engine PRIVATE
    card.c check.c checkout.c checkpoint.c claim.c commands.c coupon.c define.c ends.c grant.c
    info.c limits.c manage.c offers.c page.c publish.c quote.c reach.c scope.c sweep.c wallet.c)
