-- Extend the slots of a living worker's calls. One that has expired or been freed stays gone.
for _, ticket in ipairs(call.tickets) do
  redis.call('ZADD', slots, 'XX', decimal(now + call.lease), ticket)
end
keep_slots()
