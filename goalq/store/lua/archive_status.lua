-- Note that a worker's last use of the archive failed with ARGV[2], for `args.ms`.
even_if_full()
call('SET', key.archive('error'), ARGV[2], 'PX', int(args.ms))
return commit()
