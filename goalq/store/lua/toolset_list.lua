-- Reply with each toolset that was announced for `args.queue`, followed by the time when that runs out.
local reply = {cjson.encode({now = now})}
local scored = call('ZRANGE', key.toolsets(args.queue), 0, -1, 'WITHSCORES')
for index = 1, #scored, 2 do
  local toolset = call('GET', key.toolset(scored[index]))
  if toolset then
    table.insert(reply, toolset)
    table.insert(reply, scored[index + 1])
  end
end
return reply
