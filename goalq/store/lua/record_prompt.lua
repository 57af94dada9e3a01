-- Keep a prompt. ARGV[2] onward: the values of `args.fields` in the goal's hash of prompts.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
for index, field in ipairs(args.fields) do call('HSET', key.prompts(g.id), field, ARGV[index + 1]) end
return commit()
