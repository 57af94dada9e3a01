-- Several scripts on one job, as one: they share its state, and only the last one's `commit` writes.
-- None but the first may refuse. `args.parts` has their arguments, and how much of ARGV is for each.
local function run_together(scripts)
  local all, parts, at = ARGV, args.parts, 1
  for index, script in ipairs(scripts) do
    args, more_follow = parts[index].args, index < #scripts
    ARGV = {unpack(all, at, at + parts[index].data)}
    at = at + parts[index].data
    local reply = script()
    if reply then return reply end
  end
end
