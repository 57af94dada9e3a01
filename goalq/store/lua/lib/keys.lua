-- Concurrency keys. The goals of a key stand in one queue, in order of arrival, and the first holds the key.
--
-- `g.keys` names a goal's queues: that of its `concurrency_key`, and that of its schedule. It joins them all at
-- once, so no two goals can wait for each other. While it `awaits_key`, its jobs are parked.

local function key_holder(name) return call('ZRANGE', key.key_queue(name), 0, 0)[1] end

local function holds_keys(g)
  for _, name in ipairs(g.keys) do
    if key_holder(name) ~= g.id then return false end
  end
  return true
end

-- A goal that still has its place, because a call has outlived it, keeps that place.
local function join_key_queues(g)
  if not g.keys or g.in_key_queues then return end
  for _, name in ipairs(g.keys) do
    local last = call('ZRANGE', key.key_queue(name), -1, -1, 'WITHSCORES')[2]
    call('ZADD', key.key_queue(name), int(tonumber(last or 0) + 1), g.id)
  end
  g.in_key_queues, g.awaits_key = true, not holds_keys(g) or nil
end

-- Returns the goals whose turn has come.
local function leave_key_queues(g)
  local next_up = {}
  for _, name in ipairs(g.in_key_queues and g.keys or {}) do
    call('ZREM', key.key_queue(name), g.id)
    local id = key_holder(name)
    local first = id and load_goal(id)
    if first and first.awaits_key and holds_keys(first) then next_up[#next_up + 1] = first end
  end
  g.in_key_queues, g.awaits_key = nil, nil
  return next_up
end

local function take_turn(g)
  g.has_turn, g.awaits_key, g.unparking = nil, nil, true
  for _, name in ipairs({'plan', 'replan', 'answer', 'undo'}) do
    local j = load_job(g, name)
    if j and j.phase == 'parked' then make_ready(g, j) end
  end
end

-- A job may be in a call when its goal is erased or expires. A stand-in then keeps the goal's place for as long as
-- the job's lease lasts. It is named after the lease, so nothing of the goal is left.
local function stand_in_for(token) return {id = '(deleted) ' .. token} end
local function queues_of(stand_in_id) return key.key_queue(stand_in_id) end

local function leave_stand_in(g, j)
  if not g.in_key_queues then return end
  local stand_in = stand_in_for(j.token)
  for _, name in ipairs(g.keys) do
    call('ZADD', key.key_queue(name), call('ZSCORE', key.key_queue(name), g.id), stand_in.id)
    call('SADD', queues_of(stand_in.id), name)
  end
  set_timer(stand_in, nil, tonumber(call('ZSCORE', key.timers(), timer_name(g, j)) or now))
end

-- A timer of 0 says that the job has ended, which a late heartbeat must not take back.
local function renew_stand_in(token, lease)
  local stand_in = stand_in_for(token)
  if tonumber(call('ZSCORE', key.timers(), timer_name(stand_in)) or 0) == 0 then return end
  set_timer(stand_in, nil, lease > 0 and now + lease or 0)
end
