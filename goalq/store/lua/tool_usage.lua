-- Count what a tool says that it spent. ARGV[2]: the transcript's note of it.
local g, j = owned()
if not j then return refuse('lost') end
if already_appended(j) then return commit() end
even_if_full()
append(g, j, ARGV[2])
local used = args.usage
spend(g, {calls = used.model_calls, tokens = used.prompt_tokens + used.completion_tokens, cost = used.cost or 0}, 1)
add_usage(g, j, used)
g.tools_report_usage = true
return commit()
