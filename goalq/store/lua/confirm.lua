-- Check that the caller still holds its lease.
if not owned() then return refuse('lost') end
return {'{}'}
