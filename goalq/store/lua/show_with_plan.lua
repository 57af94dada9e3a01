-- If the goal's plan waits for approval, add to that request those of `args.lines` that it lacks.
local g = load_goal(args.goal)
local j = g and load_job(g, 'plan')
if not j or j.phase ~= 'blocked' then return commit() end
even_if_full()
local pending = cjson.decode(call('HGET', key.waiting(g.id), j.entry))
for _, line in ipairs(args.lines) do
  if not string.find(pending.reason, line, 1, true) then pending.reason = pending.reason .. '\n' .. line end
end
call('HSET', key.waiting(g.id), j.entry, cjson.encode(pending))
return commit()
