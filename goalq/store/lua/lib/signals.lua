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

-- A call that is made again waits for a callback of its own. So the payload that its job used is *spent*: that job
-- no longer sees it, and the next one takes its place. Other goals may share it, so it stays until then.
local function spenders(name) return key.signal(redis.sha1hex(name)) end
local function spender(g, job) return redis.sha1hex(g.rank .. job) end

local function unspent_payload(g, j, signal)
  local name = signal_name(g, signal)
  return call('SISMEMBER', spenders(name), spender(g, j.name)) == 0 and call('GET', key.signal(name))
end

local function used_callback(g, call_key) return cjson.decode(call('HGET', key.effects(g.id), call_key .. '@signal') or '{}') end

-- A payload that has been replaced since is not spent.
local function spend_callback(g, call_key, used, job)
  call('HDEL', key.effects(g.id), call_key .. '@signal')
  local name = signal_name(g, used.signal)
  if redis.sha1hex(call('GET', key.signal(name)) or '') ~= used.payload then return end
  call('SADD', spenders(name), spender(g, job))
  call('PEXPIRE', spenders(name), int(call('PTTL', key.signal(name))))
end

-- An unsafe call starts new work. Any other only repeats its request, and gets a new callback only if it is redone
-- and its key names the signal.
local function spend_used_callback(g, j)
  local used = used_callback(g, args.key)
  if used.signal and (args.effect == 'unsafe' or (used.job == j.name and string.find(used.signal, args.key, 1, true))) then
    spend_callback(g, args.key, used, j.name)
  end
end
