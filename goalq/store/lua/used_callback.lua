-- The call `args.key` has taken its result from `args.signal`, whose name holds that key.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
g.has_callbacks = true
call('HSET', key.effects(g.id), args.key .. '@signal', j.name .. '\n' .. args.signal)
return commit()
