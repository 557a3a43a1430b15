-- Some rows of a leaderboard, and their players' heads, from one instant.
-- KEYS: the heads, the public board, and the private board if the viewer may see it.
-- ARGV: offset, count, the lowest grade, the highest grade, what starts a head's field, a player to centre on.
-- Gives the offset, the rows in the range of grades, and the page's ranks, fields and heads.
-- Among equal grades the public players come first. Grades stay text, as Lua would round them.
local heads, public, private = KEYS[1], KEYS[2], KEYS[3]
local offset, count, low, high, prefix, centre = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3], ARGV[4], ARGV[5], ARGV[6]

local function from(board, grade)
  return board and redis.call('ZCOUNT', board, grade, '+inf') or 0
end
local function over(grade)
  return from(public, '(' .. grade) + from(private, '(' .. grade)
end

local first, last = over(high), from(public, low) + from(private, low)
local start = first + offset
if centre then
  local grade, place = redis.call('ZSCORE', public, centre), nil
  if grade then
    place = redis.call('ZREVRANK', public, centre) + from(private, '(' .. grade)
  else
    grade = private and redis.call('ZSCORE', private, centre)
    if not grade then return false end
    place = redis.call('ZREVRANK', private, centre) + from(public, grade)
  end
  start = math.max(first, math.min(place - math.floor(count / 2), last - count))
end
count = math.min(count, last - start)
if count <= 0 then return {start - first, math.max(last - first, 0), {}, {}, {}} end

-- How many private players stand before the start.
local before, most = 0, private and math.min(start, redis.call('ZCARD', private)) or 0
while before < most do
  local middle = math.floor((before + most) / 2)
  local grade = redis.call('ZREVRANGE', private, middle, middle, 'WITHSCORES')[2]
  if middle + from(public, grade) < start then before = middle + 1 else most = middle end
end

local a = redis.call('ZREVRANGE', public, start - before, start - before + count - 1, 'WITHSCORES')
local b = private and redis.call('ZREVRANGE', private, before, before + count - 1, 'WITHSCORES') or {}
local fields, ranks, above, i, j = {}, {}, nil, 1, 1
for row = 1, count do
  local player, grade
  if a[i] and (not b[j] or tonumber(a[i + 1]) >= tonumber(b[j + 1])) then
    player, grade, i = a[i], a[i + 1], i + 2
  else
    player, grade, j = b[j], b[j + 1], j + 2
  end
  fields[row] = prefix .. player
  ranks[row] = row == 1 and over(grade) + 1 or grade == above and ranks[row - 1] or start + row
  above = grade
end
return {start - first, last - first, ranks, fields, redis.call('HMGET', heads, unpack(fields))}
