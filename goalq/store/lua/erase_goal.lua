-- Erase a goal that has ended. The reply may say to send this again.
-- ARGV[2] onward: commands that `erase_with` noted for it.
local g = load_goal(args.id)
if not g or g.rank ~= args.rank or not FINAL[g.status] then return refuse('changed') end
even_if_full()
-- A step that is still running has a timer, which holds its id.
if g.busy > 0 then
  local jobs, cursor = scan_jobs(g, g.erasing_cursor or '0')
  for _, j in ipairs(jobs) do
    if j.phase == 'running' then move(g, j, 'dropped') end
  end
  g.erasing_cursor = cursor
  if cursor ~= '0' then return commit({again = true}) end
end
if not delete_goal(g) then return commit({again = true}) end
finish_erasure(g, {unpack(ARGV, 2)})
return commit()
