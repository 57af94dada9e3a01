-- Keep a signal's payload (ARGV[2]) unless it has one, and wake a slice of the jobs that wait for it.
-- With `args.replace` it takes the place of an earlier one. Replies whether `more` are left, for which the
-- caller sends it again.
local name = signal_name(args, args.name)
local first = args.replace or call('EXISTS', key.signal(name)) == 0 or call('EXISTS', spenders(name)) == 1
if first then
  call('SET', key.signal(name), ARGV[2], 'PX', int(args.keep))
  call('DEL', spenders(name))
end
even_if_full()
local waiters = call('SCARD', key.waiters(name))
return commit({duplicate = not first, waiters = waiters, more = wake_waiters(name)})
