-- Extend the leases that one worker holds. A token that holds none any more is passed over.
even_if_full()
for _, lease in ipairs(args.leases) do
  local state = call('HGET', key.jobs(lease.goal), lease.job)
  if state and cjson.decode(state).token == lease.token then
    set_timer({id = lease.goal}, {name = lease.job}, now + args.lease)
  end
end
return commit()
