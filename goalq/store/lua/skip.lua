-- A step's condition is false: skip it, with the steps that depend on it.
local g, j = owned()
if not j then return refuse('lost') end
even_if_full()
j.finished_at, j.error_code = now, nil
call('HDEL', key.errors(g.id), j.name)
skip_branch(g, j, step_id(j))
update_status(g)
return commit()
