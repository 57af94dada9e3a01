-- Move the amounts of `args.row` to its group's `(erased)`, on each day that starts before `args.before`.
-- Replies with the number of days that had it.
local erased, today, days = string.match(args.row, '^[^\n]*\n') .. '(erased)', math.floor(now / DAY), 0
for day = today - DAYS_KEPT, today do
  local name = totals_of(args.tenant, day)
  local stored = args.row ~= erased and day * DAY < (args.before or math.huge) and call('HGET', name, args.row)
  if stored then days = days + 1 end
  if stored and not args.dry_run then
    even_if_full()
    call('HSET', name, erased, row_plus(call('HGET', name, erased), cjson.decode(stored), 1))
    call('HDEL', name, args.row)
  end
end
return {cjson.encode({days = days})}
