-- Sets up for page.lua: defines a coupon, files it in a store, and gives a user one of it.
-- KEYS: the coupon, the store, the user. ARGV: the priority.
local day = math.floor(redis.call('TIME')[1] / 86400)
redis.call('SET', KEYS[1], struct.pack('<BBddddddddddds', 1, 0, 0, 32472144000000, 500, -1, -1, 3000,
                                       999999999, 3, 2, day, 99999999, '5 off any order of 30'))
redis.call('ZADD', KEYS[2], -ARGV[1], KEYS[1])
redis.call('HSET', KEYS[3], KEYS[1], struct.pack('<IIII', 1, day, 1, 1))
return redis.status_reply('OK')
