-- Erase a goal that has ended. The reply may say to send this again.
-- ARGV[2] onward: commands that `erase_with` noted for it.
local g = load_goal(args.id)
if not g or g.rank ~= args.rank or not FINAL[g.status] then return refuse('changed') end
even_if_full()
if not delete_goal(g) then return commit({again = true}) end
finish_erasure(g, {unpack(ARGV, 2)})
return commit()
