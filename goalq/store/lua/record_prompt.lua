-- Keep a prompt. ARGV[2] onward: the values of `args.fields` in the goal's hash of prompts.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
-- A job that was claimed before an earlier goal was erased may have read it.
if j.claimed_at <= (g.quotes_removed or 0) then return commit_without_moves() end
local words = {}
for index, field in ipairs(args.fields) do words[2 * index - 1], words[2 * index] = field, ARGV[index + 1] end
set_fields(key.prompts(g.id), words)
return commit_without_moves()
