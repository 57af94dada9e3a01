-- Add `args.sentences` to what is said to be left out of the goal's file `args.name`, if it has that file.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
local stored = call('HGET', key.artifacts(g.id), args.name)
if not stored then return commit() end
local about, said = cjson.decode(stored), {}
about.left_out = about.left_out or {}
for _, sentence in ipairs(about.left_out) do said[sentence] = true end
for _, sentence in ipairs(args.sentences) do
  if not said[sentence] then table.insert(about.left_out, sentence) end
end
call('HSET', key.artifacts(g.id), args.name, cjson.encode(about))
return commit()
