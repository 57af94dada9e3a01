-- A goal's status, which follows from its jobs, and the parts of `commit`.

local unfinished_goal

local function set_status(g, status, data)
  if g.status == status then return end
  emit(g, 'goal.' .. status, nil, data and cjson.encode(data))
  if g.status then call('ZREM', listing(g, g.status), g.rank) end
  call('ZADD', listing(g, status), 0, g.rank)
  g.status = status
  if g.announces and (FINAL[status] or status == 'waiting') then
    g.notices = (g.notices or 0) + 1
    start_job(g, 'notice:' .. int(g.notices)).announces = status
  end
end

-- Drop one slice of the goal's open jobs. Returns whether that was the last.
-- Running jobs keep their leases, so that a call under way is recorded. They stop at their next call.
local function drop_open_jobs(g)
  local function drop(j)
    if is_open(j) and j.phase ~= 'running' and not is_notice(j) then move(g, j, 'dropped') end
  end
  local jobs, cursor = scan_jobs(g, g.ending_cursor or '0')
  for _, j in ipairs(jobs) do drop(j) end
  -- The scan misses the jobs that this script has made and not saved yet.
  for _, j in pairs(loaded[g.id].changed) do drop(j) end
  g.ending_cursor = cursor
  return cursor == '0' or g.idle + g.busy + g.blocked == 0
end

-- Keep `args.secrets`, if there are any, until the goal ends.
local function keep_secrets(g)
  if not args.secrets then return end
  g.secrets = args.secrets.names
  call('SET', key.secrets(g.id), args.secrets.values)
end

local function index_if_partial(g, status)
  return is_partial(g, status) and call('ZADD', listing(g, 'partial'), 0, g.rank) or nil
end

-- A goal with a change left over counts as busy, so that it neither ends nor looks stuck. The reply names it
-- for the caller to continue, and sweeps do so if the caller dies.
local function note_unfinished(g)
  local unfinished = (g.releasing or g.unparking or g.resume_cursor or g.has_turn or g.replacing) and true or nil
  if unfinished ~= g.unfinished then
    g.unfinished, g.busy = unfinished, g.busy + (unfinished and 1 or -1)
    call(unfinished and 'SADD' or 'SREM', key.unfinished(), g.id)
  end
  if unfinished and not may_reach_more() then unfinished_goal = g.id end
end

-- The next goals start in a script of their own, so that one goal's end never brings about another's.
local function hand_over_keys(g)
  for _, first in ipairs(leave_key_queues(g)) do
    first.has_turn = true
    note_unfinished(first)
    unfinished_goal = first.id
  end
end

local function finish_goal(g, status)
  call('UNLINK', key.canvases(g.id), key.secrets(g.id), key.delivered(g.id))
  loaded[g.id].canvases = {}
  g.finished = now
  local partial = index_if_partial(g, status)
  if partial and not g.undo_requested then count('goals:partial') end
  set_status(g, status, g.error and {error = g.error, error_code = g.error_code} or partial and {partial = true})
  set_timer(g, nil, now + g.keep)
  call('ZADD', key.ended(), int(now), g.id)
  if not g.undo_requested then
    count('goals:' .. status)
    total_outcome(g, partial and 'partial' or status)
  end
  g.undoing, g.undo_started, g.undo_requested = nil, nil, nil
  if g.busy == 0 then hand_over_keys(g) end
end

-- `g.undoing` is the status that the goal will end with. Its undo starts once its calls under way have ended.
local function update_undo(g)
  if not g.undo_started and g.busy == 0 and g.undoable then
    g.undo_started = true
    local j = job_or_new(g, 'undo')
    j.queue, j.agreed = nil, nil
    start_job(g, 'undo')
  end
  if g.idle + g.busy + g.blocked == 0 then return finish_goal(g, g.undoing) end
  set_status(g, g.blocked > 0 and 'waiting' or g.awaits_key and 'queued' or 'running')
end

-- A large goal stays `ending` until all its open jobs are dropped. Each sweep goes on with that.
local function end_goal(g, status)
  if g.idle + g.busy + g.blocked > 0 and not drop_open_jobs(g) then
    g.ending = status
    return call('SADD', key.ending(), g.id)
  end
  if g.ending then call('SREM', key.ending(), g.id) end
  g.ending, g.ending_cursor = nil, nil
  if status == 'completed' or g.never_undoes or not g.undoable then return finish_goal(g, status) end
  g.undoing = status
  set_timer(g, nil, nil)
  update_undo(g)
end

-- Take an ended goal out of the ended ones, for a retry or an undo. It waits for its keys again.
local function reopen(g)
  call('ZREM', listing(g, g.status), g.rank)
  call('ZREM', listing(g, 'partial'), g.rank)
  call('ZREM', key.ended(), g.id)
  call('DEL', key.archiving(g.id))
  g.status, g.finished = nil, nil
  set_timer(g, nil, nil)
  join_key_queues(g)
  set_status(g, g.version > 0 and not (g.drafting or g.awaits_key) and 'running' or 'queued')
end

-- Cancel the goals that stand before `g` in the queues `g.replacing`. The holder is last, so none of them starts.
local function replace_earlier(g)
  while g.replacing and may_reach_more() do
    local queue = g.replacing[#g.replacing]
    local before = '(' .. (queue.reached or call('ZSCORE', key.key_queue(queue.name), g.id))
    local found = call('ZREVRANGEBYSCORE', key.key_queue(queue.name), before, '-inf', 'WITHSCORES', 'LIMIT', 0, 1)
    local earlier = found[1] and load_goal(found[1])
    queue.reached = found[2]
    reach(STEPS_PER_SCRIPT / 8)
    if not earlier then
      table.remove(g.replacing)
      g.replacing = g.replacing[1] and g.replacing
    elseif not is_over(earlier) then
      earlier.error_code, earlier.error = 'cancelled', 'The goal was cancelled: goal ' .. g.id .. ' replaces it.'
      end_goal(earlier, 'cancelled')
    end
  end
end

-- The goal will fail, for the first cause given, once the work that can go on has ended.
local function doom(g, code, message)
  if not g.error and not is_over(g) then g.error_code, g.error = code, message end
end

-- Steps are parked only under `max_parallel`, or until the plan's hold ends, which sets `g.unparking`.
local function wake_parked(g)
  while (g.max_parallel or g.unparking) and g.idle > 0 and has_free_slot(g, 0) and not g.awaits_key do
    local name = call('ZRANGE', key.parked(g.id), 0, 0)[1]
    if not name then break end
    if not may_reach_more() then
      g.unparking = true
      return
    end
    reach(2) -- An offer costs more than most changes.
    make_ready(g, load_job(g, name))
  end
  g.unparking = nil
end

local function resume(g, j)
  if j.phase == 'dropped' or (j.phase == 'blocked' and j.awaits_provider) then
    j.outages = nil
    ready_or_idle(g, j)
  end
end

-- After a retry: resume the steps that the goal's end cut short, from `g.resume_cursor` on.
local function resume_steps(g)
  local found = {}
  while g.resume_cursor and may_reach_more() do
    local jobs, cursor = scan_jobs(g, g.resume_cursor)
    for _, j in ipairs(jobs) do found[#found + 1] = j end
    reach(#jobs)
    g.resume_cursor = cursor ~= '0' and cursor or nil
  end
  for _, j in ipairs(in_plan_order(found)) do resume(g, j) end
end

local function stop_heeding(g)
  if g.heeding then g.heeding, g.unparking = nil, true end
end

local function update_status(g)
  if g.error then stop_heeding(g) end
  if is_over(g) then g.unparking, g.resume_cursor, g.replacing = nil, nil, nil else wake_parked(g) end
  note_unfinished(g)
  if g.undoing then return update_undo(g) end
  if FINAL[g.status] and g.busy == 0 then hand_over_keys(g) end
  if is_over(g) then return end
  if g.awaits_key then return set_status(g, 'queued') end
  local repairs = (g.failures > 0 or g.heeding) and not g.error and not g.drafting
  if repairs and not is_open(load_job(g, 'replan')) then start_job(g, 'replan') end
  if g.busy + g.blocked == 0 and not g.error then
    if g.idle == 0 then
      start_job(g, 'answer')
    else
      doom(g, 'stuck', 'Steps remain that depend on steps which will never complete.')
    end
  end
  -- A wait that may last for days must hide neither a failure nor a request for a decision.
  local at_rest = g.busy <= (g.dormant or 0)
  if g.error and (at_rest or g.stops_on_failure or g.drafting) then return end_goal(g, 'failed') end
  if at_rest and g.blocked > 0 then return set_status(g, 'waiting') end
  if g.version > 0 and not g.drafting then return set_status(g, 'running') end
  set_status(g, load_job(g, 'plan').started_at and 'planning' or 'queued')
end

-- Do one more slice of the changes that earlier scripts have left over.
local function continue_changes(id)
  local g = load_goal(id)
  if not (g and g.unfinished) then return call('SREM', key.unfinished(), id) end
  if g.releasing then release_dependants(g) end
  if not is_over(g) then
    replace_earlier(g)
    resume_steps(g)
  end
  if g.has_turn then take_turn(g) end
  update_status(g)
end

local function fill_lanes()
  for lane in pairs(freed_lanes) do
    local name = call('ZRANGE', key.backlog(lane), 0, 0)[1]
    while name and offers_out(lane) < LANE_WIDTH do
      local id, job = split_timer_name(name)
      local g = load_goal(id)
      -- Dropping the rest of that goal's jobs frees the lane again.
      if g and g.ending then break end
      local j = g and load_job(g, job)
      if j and j.phase == 'backlog' then offer(g, j) else call('ZREM', key.backlog(lane), name) end
      name = call('ZRANGE', key.backlog(lane), 0, 0)[1]
    end
  end
end

-- What the caller must publish: a window for each batch of a goal's ready steps, and one for each other
-- job. A canvas that is still intact at the script's end sends its own steps' offers.
local function windows()
  local batches, open, seen = {}, {}, {}
  for _, pair in ipairs(offers) do
    local g, j = pair[1], pair[2]
    if j.phase == 'offered' and not seen[j] and not carrier_level(g, j) then
      seen[j] = true
      local batch = is_step(j) and open[g.id]
      if not batch or #batch.sources == WINDOW then
        batch = {goal = g, level = j.level, sources = {}}
        batches[#batches + 1] = batch
        if is_step(j) then open[g.id] = batch end
      end
      j.level = batch.level
      table.insert(batch.sources, j)
    end
  end
  for index, batch in ipairs(batches) do
    local g = batch.goal
    batches[index] = {
      goal = g.id, version = g.version, queue = g.queue, level = batch.level, jobs = grow_window(g, batch.sources),
    }
  end
  return #batches > 0 and batches or nil
end

-- Only for `commit`, once nothing changes any more. Encoding is a fifth of a script's time.
local encoded = {}
local function encode_once(record)
  encoded[record] = encoded[record] or cjson.encode(record)
  return encoded[record]
end

local function save_records(name, records)
  local words = {}
  for field, record in pairs(records) do words[#words + 1], words[#words + 2] = field, encode_once(record) end
  set_fields(name, words)
end

local function save(g)
  local held = loaded[g.id]
  call('HSET', key.goal(g.id), 'state', encode_once(g))
  save_records(key.jobs(g.id), held.changed)
  save_records(key.edges(g.id), held.changed_edges)
  if held.emitted then call('PUBLISH', key.changes(), g.id) end
end
