-- Add a person's message (ARGV[2]) to a goal that has not ended. `args.id` makes a repeat harmless.
local g = load_goal(args.goal)
if not g then return refuse('ended', 'ended') end
local stored = call('HGET', key.messages(g.id), args.id)
if stored then return commit({}, {stored}) end
if is_over(g) then return refuse('ended', g.ending or g.status) end
local count, bytes = (g.messages or 0) + 1, (g.message_bytes or 0) + args.bytes
if count > args.max_count or bytes > args.max_bytes then return refuse('too_large') end

stored = int(count) .. '\n' .. int(now) .. '\n' .. ARGV[2]
call('HSET', key.messages(g.id), args.id, stored)
g.messages, g.message_bytes = count, bytes
emit(g, 'message.sent', nil, cjson.encode({number = count}))
-- An answer that is being written would end the goal with this message unread, so it starts again.
local answer = load_job(g, 'answer')
if answer and (answer.phase == 'running' or answer.phase == 'delayed') then move(g, answer, 'skipped') end
update_status(g)
return commit({}, {stored})
