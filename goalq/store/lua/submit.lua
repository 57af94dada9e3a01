-- Accept a goal. ARGV[2..4]: its spec, its context and its ready plan (or '').
-- Then, for each of its files: the name, the description and the bytes.
local state = args.state
if args.row and not is_next_row(state.tenant, args.row) then return {cjson.encode({goal = state.id})} end
local earlier = load_goal(state.id)
if not earlier and stub_of(state.id) then return refuse('archived', state.id) end
if not earlier and state.idempotency_key then
  local id = call('HGET', key.idempotency(state.tenant), state.idempotency_key)
  earlier = id and load_goal(id)
  if id and not earlier and stub_of(id) then return refuse('archived', id) end
end
if earlier then
  if earlier.fingerprint ~= state.fingerprint then return refuse('differs', earlier.id) end
  return {cjson.encode({goal = earlier.id})}
end
local busy = {}
for _, queue in ipairs(args.key_queues or {}) do
  state.keys = state.keys or {}
  table.insert(state.keys, queue.name)
  local holder = key_holder(queue.name)
  if holder then busy[queue.on_busy] = string.match(holder, '^%(deleted%)') or holder end
  if holder and queue.on_busy == 'replace' then
    state.replacing = state.replacing or {}
    table.insert(state.replacing, {name = queue.name})
  end
end
if busy.refuse then return refuse('busy', busy.refuse) end
if args.full then return refuse('full') end
if args.max_open then
  -- The rows that batches have queued are limited apart, so that they keep no single goal out.
  local open = -tonumber(call('HGET', key.queued_rows(), state.tenant) or 0)
  for _, status in ipairs({'queued', 'planning', 'running', 'waiting'}) do
    open = open + call('ZCARD', listing(state, status))
  end
  if open >= args.max_open then return refuse('queue_full') end
end

call('HSET', key.goal(state.id), 'spec', ARGV[2], 'context', ARGV[3], 'plan', ARGV[4])
for index = 5, #ARGV, 3 do
  call('HSET', key.artifacts(state.id), ARGV[index], ARGV[index + 1])
  call('HSET', key.files(state.id), ARGV[index], ARGV[index + 2])
end
local g = track(state)
for _, counter in ipairs({'version', 'steps', 'replans', 'failures', 'partial', 'idle', 'busy', 'blocked',
                          'slots', 'reservations'}) do
  g[counter] = 0
end
g.spent = {calls = 0, tokens = 0, cost = 0}
g.created = now
keep_secrets(g)
g.exact_arguments = true
g.rank = string.format('%010d%06d:%s', tonumber(clock[1]), tonumber(clock[2]), g.id)
add_tags(g.id, g.rank, args.tags or {})
call('ZADD', listing(g, 'all'), 0, g.rank)
if g.idempotency_key then call('HSET', key.idempotency(g.tenant), g.idempotency_key, g.id) end
if g.deadline_seconds then
  g.deadline = now + math.ceil(g.deadline_seconds * 1000)
  set_timer(g, nil, g.deadline)
end
if args.row then add_row(g, args.row) end
count('goals:submitted')
join_key_queues(g)
start_job(g, 'plan')
if busy.skip then
  g.error_code, g.error = 'skipped', 'The goal was skipped: goal ' .. busy.skip .. ' holds its concurrency_key.'
  end_goal(g, 'cancelled')
else
  replace_earlier(g)
end
update_status(g)
return commit({goal = g.id})
