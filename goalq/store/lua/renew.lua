-- Extend the leases that one worker holds. Replies with the tokens that hold none any more.
even_if_full()
local lost = {}
for _, lease in ipairs(args.leases) do
  local state = call('HGET', key.jobs(lease.goal), lease.job)
  if state and cjson.decode(state).token == lease.token then
    set_timer({id = lease.goal}, {name = lease.job}, now + args.lease)
  else
    lost[#lost + 1] = lease.token
    renew_stand_in(lease.token, args.lease)
  end
end
return commit({}, lost)
