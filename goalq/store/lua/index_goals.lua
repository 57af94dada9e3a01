-- Index goals that an older goalq submitted, and note that all are indexed up to `args.through`.
even_if_full()
for _, goal in ipairs(args.goals) do
  if call('ZSCORE', listing(args, 'all'), goal.rank) then add_tags(goal.id, goal.rank, goal.tags) end
end
if arrival(args.through) > (call('HGET', key.indexed(), args.tenant) or '') then
  call('HSET', key.indexed(), args.tenant, arrival(args.through))
end
return commit()
