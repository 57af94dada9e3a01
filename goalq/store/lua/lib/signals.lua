-- Signals. A job that waits for one is `delayed`, and its `wait` names the signal.

local function delivery_field(j, note) return table.concat({j.name, int(j.base), note}, '\n') end

-- Resume `j`, with the payload set aside for it: the signal itself may expire before a worker is free.
-- It stays out of the goal's document, since only a worker knows which secrets it may quote.
local function deliver(g, j, note, payload)
  call('HSET', key.delivered(g.id), delivery_field(j, note), payload)
  make_ready(g, j)
end

-- Wake one slice of the jobs that wait for a signal. Returns whether more are left.
-- Sweeps go on with those, in case the sender does not.
local function wake_waiters(name)
  local SLICE_BYTES = 2000000
  local payload = call('GET', key.signal(name))
  local slice = payload and math.min(SLICE / 2, math.ceil(SLICE_BYTES / #payload))
  for _, waiter in ipairs(payload and call('SPOP', key.waiters(name), int(slice)) or {}) do
    local id, job = split_timer_name(waiter)
    local g = load_goal(id)
    local j = g and load_job(g, job)
    if j and j.phase == 'delayed' and j.wait and signal_name(g, j.wait.signal or '') == name then
      deliver(g, j, j.wait.note, payload)
      update_status(g)
    end
  end
  local more = payload and call('EXISTS', key.waiters(name)) == 1
  call(more and 'SADD' or 'SREM', key.waking(), name)
  return more
end

-- A call that is made again waits for a callback of its own, so the one that it used is withdrawn.
-- Another step's idempotent call only repeats the request, and shares that callback.
local function withdraw_used_callback(g, j)
  local field = args.key .. '@signal'
  local job, signal = string.match(call('HGET', key.effects(g.id), field) or '', '^(.*)\n([^\n]*)$')
  if not job or (job ~= j.name and args.effect ~= 'unsafe') then return end
  call('HDEL', key.effects(g.id), field)
  call('UNLINK', key.signal(signal_name(g, signal)))
end
