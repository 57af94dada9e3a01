-- Act on one slice of the timers that are due. Replies with the milliseconds until the next one.
local MAX_BACKOFF_MS, REORDERING_MS, RECONNECTING_MS = 30000, 1000, 1000

local unswept = call('EXISTS', key.swept()) == 0

-- Redis may have been down without this sweeper's noticing. The workers that did notice get time to say so.
local function allow_for_unnoticed_outage()
  if unswept then call('SET', key.grace(), 1, 'PX', RECONNECTING_MS, 'NX') end
end

-- A message that is not in its list any more was lost, or its worker died before the claim.
local function drained_past(g, j)
  local list = broker_list(queue_of(g, j), j.level)
  local reached = tonumber(call('GET', key.drained(list)) or 0)
  return reached > j.offered_at + REORDERING_MS or call('LLEN', list) == 0
end

local when_due = {}

function when_due.offered(g, j)
  local queue = queue_of(g, j)
  local kind = call('TYPE', broker_list(queue, j.level)).ok
  if kind ~= 'list' and kind ~= 'none' then
    move(g, j, 'dropped')
    return doom(g, 'bad_queue', 'The queue ' .. queue .. ' has the name of a key that Redis holds a ' .. kind .. ' in.')
  end
  if not drained_past(g, j) then return set_timer(g, j, now + FIRST_CHECK_MS) end
  break_canvas(g, j.canvas)
  offer(g, j, math.min(2 * (j.backoff or FIRST_CHECK_MS), MAX_BACKOFF_MS))
  count('offers_repeated')
end

-- Whether a lease that has run out gets more time, because its worker could not renew it.
local function is_reprieved(g, j)
  allow_for_unnoticed_outage()
  local grace = call('PTTL', key.grace())
  if grace > 0 then set_timer(g, j, now + grace) end
  return grace > 0
end

function when_due.running(g, j)
  if is_reprieved(g, j) then return end
  j.crashes, j.blamed = (j.crashes or 0) + 1, j.blamed or j.alone
  j.claimed_at = now  -- The silence does not count against the step's timeout.
  make_ready(g, j)
  count('lease_recoveries')
end

function when_due.blocked(g, j)
  if j.on_expiry then append(g, j, j.on_expiry) end
  make_ready(g, j)
end

function when_due.delayed(g, j) make_ready(g, j) end

local function goal_due(g)
  if FINAL[g.status] then
    local expires = kept_since(g.id, g.tenant, g.finished) + g.keep
    if expires > now then return set_timer(g, nil, expires) end
    return delete_goal(g)
  end
  if g.ending then return set_timer(g, nil, nil) end
  doom(g, 'deadline_exceeded', 'The goal did not end within its deadline_seconds, ' .. g.deadline_seconds .. '.')
  end_goal(g, 'failed')
end

local function stand_in_due(id, due)
  local stand_in = {id = id, keys = call('SMEMBERS', queues_of(id)), in_key_queues = true}
  if due > 0 and stand_in.keys[1] and is_reprieved(stand_in) then return end
  call('DEL', queues_of(id))
  set_timer(stand_in, nil, nil)
  hand_over_keys(stand_in)
end

even_if_full()
-- After an outage no worker could renew, so every lease gets one more period. A server that only
-- stalled gives no error: it shows as a sweep that arrives late, with none from another worker between.
local late = args.last_sweep and now - args.last_sweep > args.lease / 2
if args.after_outage or (late and unswept) then
  call('SET', key.grace(), 1, 'PX', int(args.lease))
end

for _, name in ipairs(call('ZRANGEBYSCORE', key.timers(), '-inf', int(now), 'LIMIT', 0, SLICE)) do
  if slice_is_done() then break end
  -- Acting on an earlier timer may have moved this one.
  local due = tonumber(call('ZSCORE', key.timers(), name) or math.huge)
  if due <= now then
    local id, job = split_timer_name(name)
    local g = load_goal(id)
    local j = g and load_job(g, job)
    if g and job == '' then
      goal_due(g)
    elseif job == '' then
      stand_in_due(id, due)
    elseif j and when_due[j.phase] then
      when_due[j.phase](g, j)
      update_status(g)
    else
      call('ZREM', key.timers(), name)
    end
  end
end

local ending = call('SRANDMEMBER', key.ending())
if ending then
  local g = load_goal(ending)
  if g and g.ending then end_goal(g, g.ending) else call('SREM', key.ending(), ending) end
end

local unfinished = call('SRANDMEMBER', key.unfinished())
if unfinished then continue_changes(unfinished) end

local waking = call('SRANDMEMBER', key.waking())
if waking then wake_waiters(waking) end

local due_batch = call('SRANDMEMBER', key.batches_due())
if due_batch and not load_batch(due_batch) then call('SREM', key.batches_due(), due_batch) end

local upcoming = call('ZRANGE', key.timers(), 0, 0, 'WITHSCORES')[2]
local next_ms = upcoming and tonumber(upcoming) - now
-- With no timer that near there is no lease, and an idle fleet need not write.
if next_ms and next_ms <= args.lease then
  allow_for_unnoticed_outage()
  call('SET', key.swept(), 1, 'PX', int(args.lease / 2))
end
return commit({now = now, next_ms = (ending or unfinished or waking or due_batch) and 0 or next_ms})
