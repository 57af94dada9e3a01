-- Bring an archived goal back. ARGV[2] onward: the words of the commands that write its keys, each as
-- long as `args.lengths` says. Like the retry that follows it, it takes time in proportion to the goal.
if stub_of(args.goal) ~= args.stub then return refuse('changed') end
if args.even_if_full then even_if_full() end
local at = 2
for _, length in ipairs(args.lengths) do
  call(unpack(ARGV, at, at + length - 1))
  at = at + length
end
call('HDEL', key.archived(bucket_of(args.goal)), args.goal)
local g = load_goal(args.goal)
add_tags(g.id, g.rank, args.tags)
call('ZADD', listing(g, 'all'), 0, g.rank)
call('ZADD', key.ended(), int(g.finished), g.id)
-- Long enough for the retry to arrive.
call('SET', key.archiving(g.id), 1, 'PX', 10000)
set_timer(g, nil, g.finished + g.keep)
return {'{}'}
