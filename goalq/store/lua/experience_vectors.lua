-- Keep the vectors (ARGV[2] onward) of those entries that have not been deleted meanwhile.
for index, id in ipairs(args.ids) do
  if call('HEXISTS', key.experience(args.tenant), id) == 1 then
    call('HSET', key.vectors(args.tenant), id, ARGV[index + 1])
  end
end
return {'{}'}
