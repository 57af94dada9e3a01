-- Forget an archived goal that has expired under `args.keep`, or that `args.erasure` erases.
-- Its objects are deleted later. ARGV[2] onward: commands that `erase_with` noted for it.
if stub_of(args.id) ~= args.stub then return refuse('changed') end
if args.keep and kept_since(args.id, args.tenant, args.finished) + args.keep > now then return refuse('kept') end
call('HDEL', key.archived(bucket_of(args.id)), args.id)
forget_goal(args, args.tags)
if args.erasure then finish_erasure(args, {unpack(ARGV, 2)}) end
return commit()
