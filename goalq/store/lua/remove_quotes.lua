-- Drop a follow-up's prompts, and put ARGV[2] onward in place of `args.fields`. With `args.tags` it has
-- stopped following its goal. The archive's `args.values` and `args.documents` hold the same quotes.
local g = load_goal(args.goal)
if not g or g.rank ~= args.rank then return refuse('changed') end
even_if_full()
call('UNLINK', key.prompts(g.id))
g.quotes_removed = now
for index, place in ipairs(args.fields) do
  if call('HEXISTS', place[1], place[2]) == 1 then call('HSET', place[1], place[2], ARGV[index + 1]) end
end
if args.tags then
  remove_tags(g.rank, call('HGET', key.goal(g.id), 'tags') or '')
  call('HDEL', key.goal(g.id), 'tags')
  add_tags(g.id, g.rank, args.tags)
  g.start_erased = true
end
for _, name in ipairs(args.values) do call('ZADD', key.purges(), int(now), name) end
for _, name in ipairs(args.documents) do call('ZADD', key.purges(), int(now), name) end
if g.finished then
  -- A worker may be writing the document. Its name holds this time, so the next one gets another name.
  purge_later(g.rank, now + args.purge_again_ms, '/' .. int(g.finished) .. '.json.gz')
  g.finished = g.finished + 1
end
return commit()
