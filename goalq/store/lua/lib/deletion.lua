-- Deleting a goal that has ended. Its steps are not read, so the time does not depend on its size.

-- Returns false if the script has done its share of work first. The caller then tries again later.
local function delete_goal(g)
  -- Only notifications can still be counted in a lane. The timers of running steps remove themselves.
  for number = (g.notices or 0) - (g.notices_dropped or 0), 1, -1 do
    if slice_is_done() then return false end
    local j = load_job(g, 'notice:' .. int(number))
    if is_open(j) then move(g, j, 'dropped') end
    g.notices_dropped = (g.notices_dropped or 0) + 1
  end
  local names = {}
  for index, part in ipairs(GOAL_PARTS) do names[index] = key[part](g.id) end
  if g.queue == PRIVATE_QUEUE_PREFIX .. g.id then
    for _, level in ipairs(PRIORITY_STEPS) do table.insert(names, broker_list(g.queue, level)) end
    table.insert(names, binding(g.queue))
    table.insert(names, '_kombu.binding_permanent.' .. g.queue)
  end
  call('UNLINK', unpack(names))
  call('ZREM', listing(g, 'all'), g.rank)
  call('ZREM', listing(g, g.status), g.rank)
  if g.idempotency_key then call('HDEL', key.idempotency(g.tenant), g.idempotency_key) end
  set_timer(g, nil, nil)
  loaded[g.id].deleted = true
  return true
end
