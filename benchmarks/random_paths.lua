-- A script for wrk. Its arguments are a path with a %d in it, and how many numbers to choose among.
local requests = {}

function init(args)
  for number = 1, tonumber(args[2]) do requests[number] = wrk.format("GET", args[1]:format(number - 1)) end
end

function request()
  return requests[math.random(#requests)]
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  print(summary.requests, summary.duration, failed)
end
