-- Put ARGV[2] in place of the note `args.name`, which `deliver` added to the job's transcript.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
local start = '{"type":"note","name":' .. cjson.encode(args.name) .. ','
for index = j.length - 1, j.base, -1 do
  local field = int(index) .. ':' .. j.name
  if string.sub(call('HGET', key.transcript(g.id), field), 1, #start) == start then
    call('HSET', key.transcript(g.id), field, ARGV[2])
    break
  end
end
return commit()
