-- How every script ends.

-- Write everything back. The reply is `answer` with the windows to publish, then users' data.
local function commit(answer, data)
  if more_follow then return end
  settle_batches()
  fill_lanes()
  answer, data = answer or {}, data or {}
  answer.windows, answer.unfinished = windows(), unfinished_goal
  save_lanes()
  for _, g in ipairs(load_order) do
    if not loaded[g.id].deleted then save(g) end
  end
  table.insert(data, 1, cjson.encode(answer))
  return data
end
