-- The log of what people did to a goal: the fields `decision:<n>` of its hash, each holding the time,
-- the plan's version and the JSON of `args.decision`, on a line each.

local function log_decision(g)
  if not args.decision then return end
  g.decisions = (g.decisions or 0) + 1
  local line = int(now) .. '\n' .. int(g.version) .. '\n' .. args.decision
  call('HSET', key.goal(g.id), 'decision:' .. int(g.decisions), line)
end
