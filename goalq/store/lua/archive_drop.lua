-- Forget an archived goal that has expired, or that `args.erasure` erases. Its objects are deleted later.
-- ARGV[2] onward: the commands that `erase_with` noted for it.
if stub_of(args.id) ~= args.stub then return refuse('changed') end
call('HDEL', key.archived(bucket_of(args.id)), args.id)
forget_goal(args, args.tags)
if args.erasure then finish_erasure(args, {unpack(ARGV, 2)}) end
return commit()
