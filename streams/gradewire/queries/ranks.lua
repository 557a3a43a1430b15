-- Some players' heads, and their ranks on both leaderboards, from one instant.
-- KEYS: the heads, the sorted sets of everyone's leaderboard, and then as many of the official one's.
-- ARGV: what starts a head's field, and the players.
-- Gives a head for each player, and then for each leaderboard a rank, the number of lower grades and the size.
-- A rank is 0 where the player is not on that leaderboard.
local sets = (#KEYS - 1) / 2

local function place(player, first)
  local grade
  for key = first, first + sets - 1 do grade = grade or redis.call('ZSCORE', KEYS[key], player) end
  if not grade then return {0, 0, 0} end
  local rank, lower, size = 1, 0, 0
  for key = first, first + sets - 1 do
    rank = rank + redis.call('ZCOUNT', KEYS[key], '(' .. grade, '+inf')
    lower = lower + redis.call('ZCOUNT', KEYS[key], '-inf', '(' .. grade)
    size = size + redis.call('ZCARD', KEYS[key])
  end
  return {rank, lower, size}
end

local rows = {}
for index = 2, #ARGV do
  local player = ARGV[index]
  rows[index - 1] = {redis.call('HGET', KEYS[1], ARGV[1] .. player), place(player, 2), place(player, 2 + sets)}
end
return rows
