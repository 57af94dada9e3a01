-- Lease the schedule that has been due longest, and reply with its fields; or say when one is due.
local first = call('ZRANGE', key.firings(), 0, 0, 'WITHSCORES')
local name, due = first[1], tonumber(first[2] or nil)
if not name or due > now then return {cjson.encode({now = now, next_ms = due and due - now})} end
even_if_full()
call('ZADD', key.firings(), int(now + args.lease), name)
call('HSET', key.schedule(name), 'token', args.token)
local reply = call('HGETALL', key.schedule(name))
table.insert(reply, 1, cjson.encode({now = now}))
return reply
