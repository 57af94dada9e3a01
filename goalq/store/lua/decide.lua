-- A person decided one waiting entry. ARGV[2]: the decision, for the job's transcript.
local g = load_goal(args.goal)
local j = g and load_job(g, args.job)
if j and j.last_request == args.request then return commit() end
if not j or j.entry ~= args.entry then return refuse('stale') end
if args.version and args.version ~= g.version then return refuse('edited', g.version) end
even_if_full()
log_decision(g)
append(g, j, ARGV[2])
j.last_request, j.outages, j.decision = args.request, nil, g.decisions
make_ready(g, j)
update_status(g)
return commit()
