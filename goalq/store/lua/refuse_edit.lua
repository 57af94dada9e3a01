-- Log that the job's last decision gave arguments which were refused. ARGV[2]: why, as JSON.
local g, j = owned()
if not j then return refuse('lost') end
if j.decision then
  even_if_full()
  local field = 'decision:' .. int(j.decision)
  local logged = call('HGET', key.goal(g.id), field)
  call('HSET', key.goal(g.id), field, string.sub(logged, 1, -2) .. ',"refused":' .. ARGV[2] .. '}')
  changed(g, j).decision = nil
end
return commit()
