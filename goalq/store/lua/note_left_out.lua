-- Add `args.sentences` to what is said to be left out of the file `args.name`.
-- An earlier goal's file has no description here, so its sentences go in the goal's field `left_out`.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
local hash, field, member = key.artifacts(g.id), args.name, 'left_out'
if call('HEXISTS', hash, field) == 0 then hash, field, member = key.goal(g.id), 'left_out', args.name end
local stored, said = cjson.decode(call('HGET', hash, field) or '{}'), {}
stored[member] = stored[member] or {}
for _, sentence in ipairs(stored[member]) do said[sentence] = true end
for _, sentence in ipairs(args.sentences) do
  if not said[sentence] then table.insert(stored[member], sentence) end
end
call('HSET', hash, field, cjson.encode(stored))
return commit()
