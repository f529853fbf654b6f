-- Sets up for price.lua: defines a coupon, files it in a store, and gives a user one of it.
-- KEYS: the coupon, the store, the user.
-- ARGV: the grant's id, the type's turn, amount, percent, minspend and group, and then any products.
redis.call('SET', KEYS[1], struct.pack('<BBBdddds', ARGV[2], 0, #ARGV > 6 and 1 or 0, ARGV[3], ARGV[4],
                                       math.huge, ARGV[5], ARGV[6]))
if #ARGV > 6 then redis.call('SADD', KEYS[1] .. ':products', unpack(ARGV, 7)) end
redis.call('SADD', KEYS[2], KEYS[1])
redis.call('APPEND', KEYS[3], struct.pack('<dBds', ARGV[1], 0, 32472144000000, KEYS[1]))
return redis.status_reply('OK')
