-- Give a goal that has no plan yet a worker's `[defaults]`: ARGV[2] is its spec with them, and `args.state` what
-- follows from them. Replies with the goal.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
call('HSET', key.goal(g.id), 'spec', ARGV[2])
for name, value in pairs(args.state) do g[name] = value end
if args.state.deadline_seconds then
  g.deadline = g.created + math.ceil(g.deadline_seconds * 1000)
  set_timer(g, nil, g.deadline)
end
return commit({goal = g})
