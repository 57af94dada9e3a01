-- A job's phase, and all that follows from it. Every change of phase goes through `move`.
--
--   idle       waits for its dependencies        running    a worker holds its lease
--   parked     ready, held back by its goal      delayed    waits for a timer or a signal
--   backlog    ready, waits for its lane         blocked    waits for a person
--   offered    ready, its message is out         dropped    cut short by its goal's end
--   not_taken  ruled out by a false condition    skipped    removed by a patch
--
-- A job has one timer, whose meaning depends on the phase: see sweep.lua.

local STATUS = {
  new = 'pending', idle = 'pending', parked = 'pending', backlog = 'pending', offered = 'pending',
  delayed = 'pending', running = 'in_progress', blocked = 'blocked', completed = 'completed',
  failed = 'failed', skipped = 'skipped', dropped = 'skipped', not_taken = 'skipped',
}
-- Which of the goal's counters holds a job that has not ended.
local COUNTER = {
  idle = 'idle', parked = 'idle', blocked = 'blocked',
  backlog = 'busy', offered = 'busy', running = 'busy', delayed = 'busy',
}
local TAKES_SLOT = {backlog = true, offered = true, running = true}
local HAS_TIMER = {offered = true, running = true, delayed = true, blocked = true}

-- A lane is one tenant's work of one priority on one queue. With at most LANE_WIDTH offers out for
-- each, busy tenants share the broker's FIFO evenly; a lane with few out goes ahead of them all.
-- A batch has lanes of its own.
local LANE_WIDTH, QUIET_LANE = 64, 4
local FIRST_CHECK_MS = 2000

local offers, freed_lanes = {}, {}

local function queue_of(g, j) return j.queue or g.queue end
local function lane_of(g, j)
  return g.tenant .. '\n' .. int(g.priority) .. (g.batch and ' ' .. g.batch or '') .. '\n' .. queue_of(g, j)
end

-- How many offers each lane had out, if this script has asked, and how many it has added. `commit` saves them.
local lane_counts, lane_changes = {}, {}

local function offers_out(lane)
  lane_counts[lane] = lane_counts[lane] or tonumber(call('HGET', key.lanes(), lane) or 0)
  return lane_counts[lane] + (lane_changes[lane] or 0)
end

local function count_offers(lane, amount) lane_changes[lane] = (lane_changes[lane] or 0) + amount end

local function save_lanes()
  for lane, change in pairs(lane_changes) do
    if change ~= 0 then
      local is_empty = lane_counts[lane] and offers_out(lane) <= 0
      if is_empty or call('HINCRBY', key.lanes(), lane, change) <= 0 then call('HDEL', key.lanes(), lane) end
    end
  end
end

local function carrier_level(g, j)
  if not j.canvas then return nil end
  local levels = loaded[g.id].canvases
  if levels[j.canvas] == nil then
    levels[j.canvas] = tonumber(call('HGET', key.canvases(g.id), j.canvas) or nil) or false
  end
  return levels[j.canvas] or nil
end

local function break_canvas(g, canvas)
  if not canvas or loaded[g.id].canvases[canvas] == false then return end
  call('HDEL', key.canvases(g.id), canvas)
  loaded[g.id].canvases[canvas] = false
end

local function tally(g, j, amount)
  if is_notice(j) then return end
  local counter = COUNTER[j.phase]
  if counter then g[counter] = g[counter] + amount end
  if TAKES_SLOT[j.phase] and is_step(j) then g.slots = g.slots + amount end
end

-- A sleep, or a wait for a signal, of a job that is `delayed`. `g.dormant` counts those that may last long.
local function begin_wait(g, j, wait)
  j.wait = wait
  if wait.dormant then g.dormant = (g.dormant or 0) + 1 end
  if wait.signal then call('SADD', key.waiters(signal_name(g, wait.signal)), timer_name(g, j)) end
  for ticket, slots in pairs(wait.slots or {}) do
    call('ZADD', slots, '+inf', ticket)
    call('PERSIST', slots)
  end
end

local function end_wait(g, j)
  for ticket, slots in pairs(j.wait.slots or {}) do call('ZREM', slots, ticket) end
  if j.wait.dormant then g.dormant = g.dormant > 1 and g.dormant - 1 or nil end
  if j.wait.signal then call('SREM', key.waiters(signal_name(g, j.wait.signal)), timer_name(g, j)) end
  j.wait = nil
end

local function leave(g, j)
  if j.wait then end_wait(g, j) end
  if j.phase == 'offered' then
    local lane = lane_of(g, j)
    count_offers(lane, -1)
    freed_lanes[lane] = true
  elseif j.phase == 'backlog' then
    call('ZREM', key.backlog(lane_of(g, j)), timer_name(g, j))
    if g.ending then freed_lanes[lane_of(g, j)] = true end
  elseif j.phase == 'parked' then
    call('ZREM', key.parked(g.id), j.name)
  elseif j.phase == 'running' then
    -- A reservation that was never settled stays spent: the provider may have billed the call.
    if j.reserved then g.reservations = g.reservations - 1 end
    if j.calling then total_call(g, j.calling, {lost_calls = 1}) end
    j.token, j.reserved, j.estimate, j.calling, j.alone, j.handover = nil, nil, nil, nil, nil, nil
    j.ran = (j.ran or 0) + now - j.claimed_at
    if FINAL[g.status] and is_step(j) then
      -- The goal's events have ended, so nothing else says when this was.
      j.late_stops = j.late_stops or {}
      table.insert(j.late_stops, now)
    end
  elseif j.phase == 'blocked' then
    call('HDEL', key.waiting(g.id), j.entry)
    if g.blocked == 0 then call('ZREM', listing(g, 'attention'), g.rank) end
    j.entry, j.on_expiry = nil, nil
  end
end

local function enter(g, j)
  if j.phase == 'offered' then
    count_offers(lane_of(g, j), 1)
  elseif j.phase == 'backlog' then
    -- By the goal's age, so that goals under way end before new ones start.
    -- The fraction keeps a goal's own jobs in order. A score has room for 4,096 of them.
    g.backlogged = math.min((g.backlogged or 0) + 1, 4095)
    local score = string.format('%.4f', g.created + g.backlogged / 4096)
    call('ZADD', key.backlog(lane_of(g, j)), score, timer_name(g, j))
  elseif j.phase == 'parked' then
    call('ZADD', key.parked(g.id), int(j.order or 0), j.name)
  elseif j.phase == 'blocked' then
    call('ZADD', listing(g, 'attention'), 0, g.rank)
  end
end

-- Take back the answer's streamed text. A goal that has ended has no more events, so its retry does it.
local function reset_answer(g)
  if not g.streamed_by or FINAL[g.status] then return end
  g.streamed_by = nil
  emit(g, 'answer.reset')
end

-- Streamed text stands while its job completes, and while the answer's job passes on a last step's result.
local function keeps_streamed_text(g, j, phase)
  local passes_on = j.name == 'answer' and g.streamed_by ~= 'answer' and phase ~= 'failed'
  return phase == 'completed' or passes_on or is_notice(j) or j.name == 'undo'
end

local function move(g, j, phase, due, data)
  if g.streamed_by and not keeps_streamed_text(g, j, phase) then reset_answer(g) end
  if is_over(g) and COUNTER[phase] and not (is_notice(j) or is_undoing(g, j)) then phase, due = 'dropped', nil end
  local before = j.phase
  tally(g, changed(g, j), -1)
  leave(g, j)
  j.phase = phase
  if COUNTER[phase] ~= 'busy' then j.handover = nil end
  if not COUNTER[phase] and phase ~= 'dropped' then j.writing = nil end
  tally(g, j, 1)
  enter(g, j)
  if due or HAS_TIMER[before] then set_timer(g, j, due) end
  if phase ~= 'offered' and phase ~= 'running' and phase ~= 'completed' then
    break_canvas(g, j.canvas)
    j.canvas = nil
  end
  if is_step(j) and STATUS[phase] ~= STATUS[before] then
    emit(g, 'step.' .. STATUS[phase], step_id(j), data and cjson.encode(data))
  end
end

local function offer(g, j, backoff)
  j.level = carrier_level(g, j) or g.priority * 3 + (offers_out(lane_of(g, j)) < QUIET_LANE and 0 or 1)
  j.offered_at, j.backoff = now, backoff
  move(g, j, 'offered', now + (backoff or FIRST_CHECK_MS))
  offers[#offers + 1] = {g, j}
end

local function has_free_slot(g, own)
  return not (g.held or g.heeding) and (not g.max_parallel or g.slots - own < g.max_parallel)
end

-- The one way in for a job that can run: at launch, after a patch, a decision, a wait or a crash.
local function make_ready(g, j)
  if g.awaits_key and not is_notice(j) then
    if g.batch then set_timer(g, nil, nil) end
    return move(g, j, 'parked')
  end
  if g.batch and not g.admitted and not is_over(g) and not is_notice(j) and batch_of(g) then
    -- It is held until its batch lets the row in. The row's deadline starts then.
    queue_row(g, j)
    set_timer(g, nil, nil)
    return move(g, j, 'delayed')
  end
  if j.phase ~= 'idle' then break_canvas(g, j.canvas) end
  j.ready_at = j.ready_at or now
  if is_step(j) and not has_free_slot(g, TAKES_SLOT[j.phase] and 1 or 0) then
    return move(g, j, 'parked')
  end
  if is_notice(j) or carrier_level(g, j) then return offer(g, j) end
  local lane, takes_turns = lane_of(g, j), is_step(j) or j.name == 'plan'
  if takes_turns and (offers_out(lane) >= LANE_WIDTH or call('EXISTS', key.backlog(lane)) == 1) then
    freed_lanes[lane] = true
    return move(g, j, 'backlog')
  end
  offer(g, j)
end

local function ready_or_idle(g, j)
  if j.unmet == 0 then make_ready(g, j) else move(g, j, 'idle') end
end

-- Forget the job's progress: its next claim starts a new attempt and a new conversation.
local function start_over(j)
  j.base, j.skipped_by, j.writing = j.length, nil, nil
  j.resuming, j.crashes, j.blamed, j.outages, j.retried = nil, nil, nil, nil, nil
  j.ready_at, j.started_at, j.finished_at, j.ran = nil, nil, nil, nil
end

local function start_job(g, name)
  local j = job_or_new(g, name)
  start_over(j)
  make_ready(g, j)
  return j
end

local function is_open(j) return j and COUNTER[j.phase] end
