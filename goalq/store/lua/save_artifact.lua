-- Keep a file with the goal. ARGV[2..3]: its description and its bytes. A full Redis refuses it.
local g, j = owned()
if not j then return refuse('lost') end
call('HSET', key.files(g.id), args.name, ARGV[3])
call('HSET', key.artifacts(g.id), args.name, ARGV[2])
return commit()
