-- Save a tenant's template (ARGV[2]), in place of any of that name.
local templates = key.templates(args.tenant)
if call('HEXISTS', templates, args.name) == 0 and call('HLEN', templates) >= args.most then
  return refuse('too_many')
end
call('HSET', templates, args.name, ARGV[2])
call('SET', key.templates_edition(args.tenant), args.edition)
return {'{}'}
