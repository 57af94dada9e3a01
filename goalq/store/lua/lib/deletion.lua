-- Deleting a goal that has ended. Its steps are read only if one of them is still running.

-- Remove what a goal has only while it is in Redis, and not once it is archived.
local function remove_keys(g)
  local names = {key.archiving(g.id)}
  for prefix in string.gmatch(GOAL_PREFIXES, '%S+') do table.insert(names, prefix .. g.id) end
  if g.queue == PRIVATE_QUEUE_PREFIX .. g.id then
    for _, level in ipairs(PRIORITY_STEPS) do table.insert(names, broker_list(g.queue, level)) end
    table.insert(names, binding(g.queue))
    table.insert(names, '_kombu.binding_permanent.' .. g.queue)
  end
  call('UNLINK', unpack(names))
  call('ZREM', listing(g, 'all'), g.rank)
  call('ZREM', key.ended(), g.id)
  call('ZREM', key.traces(), g.id)
  set_timer(g, nil, nil)
  loaded[g.id].deleted = true
end

-- Remove the rest: the goal's place in lists and indexes, and its objects in the archive.
local function forget_goal(g, tags)
  call('ZREM', listing(g, g.status), g.rank)
  call('ZREM', listing(g, 'partial'), g.rank)
  remove_tags(g.rank, tags)
  for tag in pairs(g.marks or {}) do remove_tags(g.rank, tag) end
  if g.idempotency_key then call('HDEL', key.idempotency(g.tenant), g.idempotency_key) end
  purge_later(g.rank, now)
end

-- Returns false if the script has done its share of work first. The caller then tries again later.
local function delete_goal(g)
  if g.busy > 0 then
    local jobs, cursor = scan_jobs(g, g.erasing_cursor or '0')
    for _, j in ipairs(jobs) do
      if j.phase == 'running' and not is_notice(j) then
        leave_stand_in(g, j)
        move(g, j, 'dropped')
      end
    end
    g.erasing_cursor = cursor
    if cursor ~= '0' then return false end
  end
  -- Only notifications can still be counted in a lane.
  for number = (g.notices or 0) - (g.notices_dropped or 0), 1, -1 do
    if slice_is_done() then return false end
    local j = load_job(g, 'notice:' .. int(number))
    if is_open(j) then move(g, j, 'dropped') end
    g.notices_dropped = (g.notices_dropped or 0) + 1
  end
  hand_over_keys(g)
  forget_goal(g, call('HGET', key.goal(g.id), 'tags') or '')
  remove_keys(g)
  return true
end
