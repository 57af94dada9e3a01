-- Forget a signal's payload. The steps that have read it keep their results.
if call('UNLINK', key.signal(signal_name(args, args.name))) == 0 then return refuse('missing') end
return commit()
