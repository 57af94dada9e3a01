-- Start no more of a batch's rows, and end a slice of the queued ones. The reply may say to send this again.
local name = args.tenant .. '\n' .. args.id
local b = load_batch(name)
if not b then return refuse('missing') end
if b.finished and not b.cancelled then return refuse('ended') end
even_if_full()
if not b.cancelled then b.cancelled, b.cancelled_by = now, args.by end
b.error_code, b.error = 'cancelled', args.reason
return commit({again = call('EXISTS', key.batch_queue(name)) == 1})
