-- Have the sweeper delete one slice of the goals that ended more than `args.keep` ago, from `args.offset` on.
-- Those with a `keep_seconds` of their own are passed over, and so are the rows of a batch that ended later.
even_if_full()
local ids = call('ZRANGEBYSCORE', key.ended(), '-inf', int(now - args.keep), 'LIMIT', args.offset, SLICE)
local passed = 0
for _, id in ipairs(ids) do
  local g = load_goal(id)
  local ended = g and FINAL[g.status]
  if ended and (g.keeps_own or kept_since(id, g.tenant, g.finished) > now - args.keep) then
    passed = passed + 1
  else
    if ended then
      g.keep = math.min(g.keep, math.floor(args.keep))
      set_timer(g, nil, now)
    end
    call('ZREM', key.ended(), id)
  end
end
return commit({passed = passed, more = #ids == SLICE})
