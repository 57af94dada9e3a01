-- Which ready jobs the calling worker starts on its own threads, with no message. `args.capacity` has its free
-- `threads` and its `queues`, and says whether a job on the caller's own thread still `overtakes` its lane.

local starts_locally, queue_shares = {}, {}

local function has_messages(queue)
  local lists = {}
  for index, level in ipairs(PRIORITY_STEPS) do lists[index] = broker_list(queue, level) end
  return call('EXISTS', unpack(lists)) > 0
end

-- While offers wait, only one job may pass them, and only if all are of its own lane: so no other tenant,
-- priority or batch is ever passed.
local function may_overtake(lane)
  return args.capacity.overtakes and call('HLEN', key.lanes()) == 1 and call('HEXISTS', key.lanes(), lane) == 1
end

-- Of the jobs that become ready together the caller takes the first, and then one in as many as there are workers.
local function is_callers_turn(queue, lane)
  local share = queue_shares[queue]
  if not share then
    share = {seen = 0, contended = has_messages(queue)}
    queue_shares[queue] = share
    return not share.contended or may_overtake(lane)
  end
  if share.contended then return false end
  share.workers = share.workers or math.max(call('ZCOUNT', key.workers(queue), int(now), '+inf'), 1)
  share.seen = share.seen + 1
  return share.seen % share.workers == 0
end

local function start_locally(j, queue, lane)
  local free = args.capacity
  if not (free and free.threads > 0 and free.queues[queue] and is_callers_turn(queue, lane)) then return false end
  free.threads, starts_locally[j] = free.threads - 1, true
  return true
end
