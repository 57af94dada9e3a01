-- Where each step came from, for the gate. Every path that writes steps passes through here.
--
-- `j.repaired`: a repair wrote it, or its parent. The hash `replaced` keeps the steps that repairs wrote over.
-- `j.untrusted`: the first untrusted text that it may have read. `j.written_after`: the same of its author.

local function keep_replaced(g, j, cause)
  if args.repairs then
    g.repaired = true
    if not j.repaired and j.phase ~= 'new' and j.phase ~= 'skipped' then
      call('HSET', key.replaced(g.id), j.name, call('HGET', key.steps(g.id), j.name))
    end
    j.repaired = true
  elseif cause == 'edit' and g.repaired then
    call('HDEL', key.replaced(g.id), j.name)
    j.repaired = nil
  end
end

-- Call it before `j` is written. A step that is `copied` takes its text from its parent, and from no model.
local function note_origin(g, j, cause, copied)
  keep_replaced(g, j, cause)
  local author = args.job and load_job(g, args.job)
  if args.repairs then
    j.written_after = g.untrusted
    g.untrusted_repair = g.untrusted_repair or g.untrusted and true
  elseif cause == 'edit' or args.hold then
    j.written_after = nil
  elseif cause == 'plan' then
    j.written_after = author.untrusted
  elseif cause == 'expand' and j ~= author then
    if j.repaired and not author.repaired then call('HDEL', key.replaced(g.id), j.name) end
    j.repaired, j.untrusted = author.repaired, j.untrusted or author.untrusted
    if copied then
      j.written_after, j.messages_heeded = author.written_after, author.messages_heeded
    else
      j.written_after, j.messages_heeded = author.untrusted, author.messages_read
    end
  end
  j.untrusted = j.untrusted or j.written_after
end
