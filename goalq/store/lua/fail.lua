-- An attempt failed. ARGV[2]: the transcript's last entry. With `args.retry_ms` another follows.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
append(g, j, ARGV[2])
call('HSET', key.errors(g.id), j.name, args.error)
j.error_code = args.error_code
local cause = {error = args.error, error_code = args.error_code}

if args.retry_ms then
  move(g, j, 'delayed', now + args.retry_ms, cause)
  local retried, since = (j.retried or 0) + 1, j.started_at
  start_over(j)
  j.retried, j.started_at = retried, since
else
  j.finished_at = now
  move(g, j, 'failed', nil, cause)
  if is_step(j) then
    -- Nothing goes on without a step whose fallback is still to be tried.
    local freed, held
    if not j.fallback then freed, held = release_after_failure(g, j) end
    if (j.optional and not j.fallback) or freed then j.excused, g.partial = true, g.partial + 1 end
    if held or not j.excused then g.failures = g.failures + call('SADD', key.failures(g.id), j.name) end
    count('steps:failed')
  elseif not is_notice(j) then
    doom(g, args.error_code, args.error)
  end
end
update_status(g)
return commit()
