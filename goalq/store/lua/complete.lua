-- A job succeeded. ARGV[2]: its result. Replies whether its canvas may go on.
-- A step that gives a reason for a revision (`args.revision`) holds its dependants until a replan has
-- looked at it. `args.missing` names what the answer, or the step's result, lacks.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
if j.error_code then call('HDEL', key.errors(g.id), j.name) end
j.finished_at, j.error_code = now, nil
move(g, j, 'completed', nil, {usage = j.usage, revision = args.revision})
if is_step(j) then
  call('HSET', key.results(g.id), j.name, ARGV[2])
  j.missing = args.missing
  g.completed = (g.completed or 0) + 1
  if args.revision then
    break_canvas(g, j.canvas)
    g.failures = g.failures + call('SADD', key.failures(g.id), j.name)
  else
    release(g, j)
  end
  count('steps:completed')
elseif j.name == 'plan' then
  g.held, g.unparking = nil, g.held
elseif j.name == 'answer' and not is_over(g) then
  call('HSET', key.goal(g.id), 'answer', ARGV[2])
  g.missing, g.cause = args.missing, args.cause
  end_goal(g, 'completed')
end
update_status(g)
return commit({intact = carrier_level(g, j) ~= nil})
