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

-- The id of the goal with this tag that arrived last, or ''. A rank starts with a digit, and ':' sorts after those.
local function newest_tagged(tag)
  local start = '(' .. string.sub(tag, 4)
  local found = call('ZREVRANGEBYLEX', key.tagged(string.sub(tag, 1, 3)), start .. ':', start, 'LIMIT', 0, 1)
  return string.match(found[1] or '', ':(.*)') or ''
end

local function arrival(rank) return string.sub(rank, 1, 16) end
