-- The job waits for a person. ARGV[2]: the waiting entry. After `args.expires_ms` it goes on by
-- itself, with ARGV[3] (unless empty) added to its transcript in place of a decision.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
j.resuming = true
if g.drafting and is_step(j) then
  -- Nobody is asked about a plan that may yet turn out faulty. The step asks again when it resumes.
  move(g, j, 'idle')
else
  move(g, j, 'blocked', args.expires_ms and now + args.expires_ms, {entry = args.entry, kind = args.kind})
end
if j.phase == 'blocked' then
  j.entry, j.on_expiry = args.entry, ARGV[3] ~= '' and ARGV[3] or nil
  j.awaits_provider = args.kind == 'provider' or nil
  -- The entry's times go inside its closing brace. Only an entry that gets a decision by itself expires.
  local times = ',"since":' .. int(now) .. (j.on_expiry and ',"expires_at":' .. int(now + args.expires_ms) or '')
  call('HSET', key.waiting(g.id), args.entry, string.sub(ARGV[2], 1, -2) .. times .. '}')
end
update_status(g)
return commit()
