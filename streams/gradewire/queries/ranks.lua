-- Some players' heads, and their ranks on both leaderboards, from one instant.
-- KEYS: the heads, the sorted sets of everyone's leaderboard, and then as many of the official one's.
-- ARGV: what starts a head's field, and the players.
-- Gives a head and two ranks for each player. A rank is 0 where they are not on that leaderboard.
local sets = (#KEYS - 1) / 2

local function rank(player, first)
  local grade
  for key = first, first + sets - 1 do grade = grade or redis.call('ZSCORE', KEYS[key], player) end
  if not grade then return 0 end
  local place = 1
  for key = first, first + sets - 1 do place = place + redis.call('ZCOUNT', KEYS[key], '(' .. grade, '+inf') end
  return place
end

local rows = {}
for index = 2, #ARGV do
  local player = ARGV[index]
  rows[index - 1] = {redis.call('HGET', KEYS[1], ARGV[1] .. player), rank(player, 2), rank(player, 2 + sets)}
end
return rows
