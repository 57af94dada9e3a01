-- Add stored goals to the indexes by metadata and of partial goals, and to the set `ended`. See migrations.py.
even_if_full()
for _, goal in ipairs(args.goals) do
  local g = load_goal(goal.id)
  if g and g.rank == goal.rank then
    add_tags(g.id, g.rank, goal.tags)
    index_if_partial(g, g.status)
    if FINAL[g.status] then call('ZADD', key.ended(), 'NX', int(g.finished), g.id) end
  end
end
return {'{}'}
