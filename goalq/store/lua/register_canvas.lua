-- Record that a canvas carries `args.jobs`, if nothing has changed since their window was grown.
local g = load_goal(args.goal)
if not g or FINAL[g.status] or g.version ~= args.version then return refuse('stale') end
preload_jobs(g, args.jobs)
for _, name in ipairs(args.jobs) do
  local j = load_job(g, name)
  if (j.phase ~= 'idle' and j.phase ~= 'offered') or (j.canvas ~= args.canvas and carrier_level(g, j)) then
    return refuse('stale')
  end
end
even_if_full()
for _, name in ipairs(args.jobs) do changed(g, load_job(g, name)).canvas = args.canvas end
call('HSET', key.canvases(g.id), args.canvas, int(args.level))
return commit_without_moves()
