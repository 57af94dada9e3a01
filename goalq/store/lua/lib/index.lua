-- The index of goals by metadata: see metadata_index.py. A goal's hash lists its tags, for its deletion.

local function add_tags(id, rank, tags)
  if #tags == 0 then return end
  for _, tag in ipairs(tags) do call('ZADD', key.tagged(string.sub(tag, 1, 3)), 0, string.sub(tag, 4) .. rank) end
  call('HSET', key.goal(id), 'tags', table.concat(tags, ' '))
end

local function remove_tags(rank, tags)
  for tag in string.gmatch(tags, '%S+') do
    call('ZREM', key.tagged(string.sub(tag, 1, 3)), string.sub(tag, 4) .. rank)
  end
end

local function arrival(rank) return string.sub(rank, 1, 16) end

-- Call it before the goal is listed. If an older goalq submitted the one before, `catch_up` has work left.
local function index_new_goal(g, tags)
  add_tags(g.id, g.rank, tags)
  local previous = call('ZRANGE', listing(g, 'all'), -1, -1)[1]
  if not previous or arrival(previous) <= (call('HGET', key.indexed(), g.tenant) or '') then
    call('HSET', key.indexed(), g.tenant, arrival(g.rank))
  end
end
