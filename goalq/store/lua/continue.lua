-- Go on with a change to many steps of a goal. The reply may say to send this again.
even_if_full()
continue_changes(args.id)
return commit()
