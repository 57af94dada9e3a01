-- Grant the first offer for a ready job. The reply's data: the step, its last error, the spec and
-- context (unless the caller has them), then the entries of the current conversation.
local g = load_goal(args.goal)
if not g then return refuse('the goal has expired') end
even_if_full()
local j = load_job(g, args.job)
local repeated = j and j.token == args.token
if not repeated and not (j and (j.phase == 'offered' or j.phase == 'backlog')) then
  break_canvas(g, args.canvas)
  return refuse(j and 'it is ' .. j.phase or 'there is nothing to do')
end

if not repeated and g.ending and not is_notice(j) then return refuse('the goal has ended') end

if not repeated then
  if j.canvas ~= args.canvas then
    break_canvas(g, j.canvas)
    break_canvas(g, args.canvas)
    j.canvas = nil
  end
  if j.phase == 'offered' then
    call('SET', key.drained(broker_list(queue_of(g, j), j.level)), int(j.offered_at), 'PX', 60000)
  end
  if not j.resuming and not j.blamed then j.attempts = j.attempts + 1 end
  j.started_at, j.resuming, j.backoff = j.started_at or now, nil, nil
  local entries = j.length > 0 and j.length or nil
  move(g, j, 'running', now + args.lease, {attempt = j.attempts, worker = args.worker, entries = entries})
  j.token, j.claimed_at, j.worker, j.task_id = args.token, now, args.worker, args.task_id
  update_status(g)
end

local step = is_step(j) and call('HGET', key.steps(g.id), j.name)
local data = {step or '', j.error_code and call('HGET', key.errors(g.id), j.name) or '', '', ''}
if args.known ~= g.rank then
  data[3], data[4] = unpack(call('HMGET', key.goal(g.id), 'spec', 'context'))
end
for index = j.base, j.length - 1 do
  data[#data + 1] = call('HGET', key.transcript(g.id), int(index) .. ':' .. j.name)
end
-- The reply has the goal and the job in the JSON that `commit` has just made of them.
local reply = commit({claimed = true}, data)
reply[1] = '{"goal":' .. encode_once(g) .. ',"job":' .. encode_once(j) .. ',' .. string.sub(reply[1], 2)
return reply
