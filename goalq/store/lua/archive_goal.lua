-- Swap a goal's keys for a stub, now that its document is written. ARGV[2]: its state in that document.
local g = load_goal(args.goal)
if not g or g.rank ~= args.rank then
  local stub = stub_of(args.goal)
  if stub and arrival(stub) == arrival(args.rank) then return refuse('archived') end
  -- It expired or was erased while the document was being written.
  even_if_full()
  purge_later(args.rank, now)
  return refuse('missing')
end
call('DEL', key.archiving(g.id))
if call('HGET', key.goal(g.id), 'state') ~= ARGV[2] then return refuse('changed') end

add_tags(g.id, g.rank, args.tags)
local keep = int(g.keep) .. (g.keeps_own and '!' or '')
local stub = table.concat({arrival(g.rank), string.sub(g.status, 1, 2), int(g.finished), keep, g.tenant}, ' ')
call('HSET', key.archived(bucket_of(g.id)), g.id, stub)
note_times(g.id, stub)
remove_keys(g)
count('goals_archived')
return commit()
