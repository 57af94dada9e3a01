-- Start the streamed answer anew, with the event data ARGV[2] unless it is empty. Replies the last event's id.
local g, j = owned()
if not j then return refuse('lost') end
if is_over(g) then return refuse('ended') end
reset_answer(g)
if ARGV[2] ~= '' then
  g.streamed_by = j.name
  emit(g, 'answer.delta', nil, ARGV[2])
end
return commit_without_moves({last = loaded[g.id].emitted})
