-- How every script ends.

-- Write everything back. The reply is `answer`, then users' data. This is all that a script needs if it moves
-- no job and spends nothing, and it spares the script most of the library.
local function commit_without_moves(answer, data)
  if more_follow then return end
  for _, g in ipairs(load_order) do
    if not loaded[g.id].deleted then save(g) end
  end
  data = data or {}
  table.insert(data, 1, cjson.encode(answer or {}))
  return data
end

-- First do what follows from the script's changes, and add the windows to publish to `answer`.
local function commit(answer, data)
  if more_follow then return end
  settle_batches()
  fill_lanes()
  answer = answer or {}
  answer.windows, answer.unfinished = windows(), unfinished_goal
  save_lanes()
  return commit_without_moves(answer, data)
end
