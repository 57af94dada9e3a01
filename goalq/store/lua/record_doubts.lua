-- Keep the doubts in ARGV[2]. A job that resumes sends them again, under the same `args.name`.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
call('HSETNX', key.doubts(g.id), args.name, call('HLEN', key.doubts(g.id)) .. '\n' .. ARGV[2])
return commit()
