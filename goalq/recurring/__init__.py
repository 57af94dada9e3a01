"""Goals that recur: which match a template, and which suggest one."""
