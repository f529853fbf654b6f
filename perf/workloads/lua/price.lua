-- COUPON.PRICE in four calls, and one for each coupon that lists its products. A wallet and a coupon
-- are one packed string each. It has no rules in scopes, and its money is exact only below 2^53.
-- KEYS: the user's wallet, oldest first; the store's set of coupons.
-- ARGV: the shipping fee, and then a product and its money for each line.
local read, floor, min = struct.unpack, math.floor, math.min
local time = redis.call('TIME')
local now = time[1] * 1000 + floor(time[2] / 1000)
local wallet, at = redis.call('GET', KEYS[1]) or '', 1
local ids, expiries, names, count = {}, {}, {}, 0
while at <= #wallet do
    local id, state, expires, name
    id, state, expires, name, at = read('<dBds', wallet, at)
    if state == 0 and now < expires then
        count = count + 1
        ids[count], expiries[count], names[count] = id, expires, name
    end
end
if count == 0 then return {0, {}, {}} end

local fee, products, left, all, width, whole = tonumber(ARGV[1]), {}, {}, {}, (#ARGV - 1) / 2, 0
for line = 1, width do
    products[line], left[line], all[line] = ARGV[2 * line], tonumber(ARGV[2 * line + 1]), line
    whole = whole + left[line]
end
local coupons, in_store = redis.call('MGET', unpack(names)), redis.call('SMISMEMBER', KEYS[2], unpack(names))
local turns, why, groups, taken = {{}, {}, {}, {}}, {}, {}, {}
for i = 1, count do
    local turn, paused, has_list, amount, percent, cap, minspend, group = read('<BBBdddds', coupons[i])
    local lines, spent = all, whole
    if paused == 0 and in_store[i] == 1 and has_list == 1 then
        local covered, found = redis.call('SMISMEMBER', names[i] .. ':products', unpack(products)), 0
        lines, spent = {}, 0
        for line = 1, width do
            if covered[line] == 1 then
                found = found + 1
                lines[found], spent = line, spent + left[line]
            end
        end
    end
    why[i] = paused == 1 and 'paused' or (in_store[i] == 0 or #lines == 0) and 'scope' or spent < minspend and 'minspend'
    groups[i] = group
    if not why[i] then table.insert(turns[turn], {i, lines, amount, percent, cap}) end
end

local function apportion(shares, lines, base, discount)
    local order, remainders, rest = {}, {}, discount
    for place = 1, #lines do
        local line = lines[place]
        local exact = discount * left[line]
        shares[line], remainders[line], order[place] = floor(exact / base), exact % base, line
        rest = rest - shares[line]
    end
    if rest > 0 then
        table.sort(order, function(a, b) return remainders[a] > remainders[b] or remainders[a] == remainders[b] and a < b end)
        for place = 1, rest do shares[order[place]] = shares[order[place]] + 1 end
    end
    for line = 1, width do left[line] = left[line] - shares[line] end
    whole = whole - discount
end

local total, applied = 0, {}
for turn, open in ipairs(turns) do
    while true do
        local best, most, its_base = nil, 0, 0
        for place = 1, #open do
            local grant = open[place]
            if not taken[groups[grant[1]]] then
                local lines, base = grant[2], turn == 4 and fee or whole
                if turn < 4 and lines ~= all then
                    base = 0
                    for line = 1, #lines do base = base + left[lines[line]] end
                end
                local discount = min(grant[4] > 0 and floor((base * grant[4] + 5000) / 10000) or grant[3], grant[5], base)
                if discount > most or best and discount == most and expiries[grant[1]] < expiries[best[1]] then
                    best, most, its_base = grant, discount, base
                end
            end
        end
        if not best then break end
        local shares, i = {}, best[1]
        for line = 1, width do shares[line] = 0 end
        if turn == 4 then fee = fee - most else apportion(shares, best[2], its_base, most) end
        taken[groups[i]], why[i], total = true, true, total + most
        applied[#applied + 1] = {ids[i], names[i], most, shares}
    end
end
local unused = {}
for i = 1, count do
    if why[i] ~= true then unused[#unused + 1] = {ids[i], names[i], why[i] or taken[groups[i]] and 'stack' or 'nothing_left'} end
end
return {total, applied, unused}
