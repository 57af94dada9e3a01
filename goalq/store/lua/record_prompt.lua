-- Keep a prompt. ARGV[2] onward: the values of `args.fields` in the goal's hash of prompts.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
-- A job that was claimed before an earlier goal was erased may have read it.
if j.claimed_at <= (g.quotes_removed or 0) then return commit() end
for index, field in ipairs(args.fields) do call('HSET', key.prompts(g.id), field, ARGV[index + 1]) end
return commit()
