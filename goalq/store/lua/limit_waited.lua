-- The job has just slept `args.ms` for a rate limit. A lost lease is left for its next write to find,
-- since the caller holds a permit that it must release.
local g, j = owned()
if not j then return commit() end
even_if_full()
emit(g, 'limit.waited', step_id(j), cjson.encode({ms = args.ms, reason = args.reason}))
return commit()
