-- COUPON.CLAIM, in as few calls as Redis allows. It records no event.
-- KEYS: the coupon's hash; the user's, which has both the counts and the grants. ARGV: the coupon.
local coupon = redis.call('HMGET', KEYS[1], 'stock', 'peruser', 'perday', 'daystock', 'issued',
                          'day', 'today')
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local day = math.floor((time[1] + 28800) / 86400)

local total, last_day, that_day = 0, 0, 0
local tally = redis.call('HGET', KEYS[2], ARGV[1])
if tally then total, last_day, that_day = struct.unpack('<III', tally) end
if last_day ~= day then that_day = 0 end
local id = coupon[5] + 1
local today = tonumber(coupon[6]) == day and coupon[7] + 1 or 1

if total >= tonumber(coupon[2]) then return redis.error_reply('USER_LIMIT reached') end
if that_day >= tonumber(coupon[3]) then return redis.error_reply('USER_DAY_LIMIT reached') end
if id > tonumber(coupon[1]) then return redis.error_reply('SOLD_OUT of stock') end
if today > tonumber(coupon[4]) then return redis.error_reply('DAY_SOLD_OUT of stock') end

redis.call('HSET', KEYS[1], 'issued', id, 'day', day, 'today', today)
redis.call('HSET', KEYS[2], ARGV[1], struct.pack('<III', total + 1, day, that_day + 1),
           id, struct.pack('<ds', now, ARGV[1]))
return {id, ARGV[1], KEYS[2], 'ready', now, false, false, false}
