-- Give goals that are under way the key of their schedule. They go on even if another goal holds it.
even_if_full()
for _, each in ipairs(args.goals) do
  local g = load_goal(each.id)
  if g and not FINAL[g.status] and not g.keys then
    g.keys = {each.key}
    join_key_queues(g)
    g.awaits_key = nil
  end
end
return commit()
