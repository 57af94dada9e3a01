-- Add the goals that an older goalq ended to the set `ended`, from one slice of the timers.
even_if_full()
local page = call('ZSCAN', key.timers(), args.cursor, 'COUNT', SLICE)
for index = 1, #page[2], 2 do
  local id, job = split_timer_name(page[2][index])
  local g = job == '' and not call('ZSCORE', key.ended(), id) and load_goal(id)
  if g and FINAL[g.status] then call('ZADD', key.ended(), int(g.finished), id) end
end
return {cjson.encode({cursor = page[1]})}
